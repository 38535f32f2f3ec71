# Run by cmake --install for each program, so that a build never has to run what it has built.
set(page "${CMAKE_INSTALL_PREFIX}/share/man/man1/${program}.1")
set(completion "${CMAKE_INSTALL_PREFIX}/share/bash-completion/completions/${program}")
execute_process(COMMAND ${describe} ${program} "$ENV{DESTDIR}${page}" "$ENV{DESTDIR}${completion}"
                RESULT_VARIABLE failed)
if(failed)
    message(WARNING "${program} does not run here, so it gets no manual page and no completion")
else()
    message(STATUS "Installing: $ENV{DESTDIR}${page}")
    list(APPEND CMAKE_INSTALL_MANIFEST_FILES "${page}" "${completion}")
endif()
