include(base.cmake)
