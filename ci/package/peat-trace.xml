<?xml version="1.0" encoding="UTF-8"?>
<mime-info xmlns="http://www.freedesktop.org/standards/shared-mime-info">
  <mime-type type="application/x-peat-trace">
    <comment>Matched MPI trace</comment>
    <sub-class-of type="application/x-hdf"/>
    <glob pattern="*.trace.h5"/>
  </mime-type>
</mime-info>
