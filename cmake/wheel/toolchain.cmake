# Compiles with the environment of requirements/wheel.yml, whose `bin` must be on the PATH, and
# hides the libraries of the machine itself.
find_program(CMAKE_C_COMPILER x86_64-conda-linux-gnu-gcc REQUIRED)
find_program(CMAKE_CXX_COMPILER x86_64-conda-linux-gnu-g++ REQUIRED)
get_filename_component(wheel_tools ${CMAKE_CXX_COMPILER}/../.. ABSOLUTE)
set(CMAKE_CUDA_COMPILER ${wheel_tools}/bin/nvcc)
set(CMAKE_CUDA_HOST_COMPILER ${CMAKE_CXX_COMPILER})

set(CMAKE_FIND_ROOT_PATH ${wheel_tools} ${wheel_tools}/x86_64-conda-linux-gnu/sysroot)
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
list(PREPEND CMAKE_PREFIX_PATH ${wheel_tools} ${wheel_tools}/opt/opencv ${wheel_tools}/opt/xxhash)
set(ENV{PKG_CONFIG_LIBDIR} ${wheel_tools}/lib/pkgconfig)

# Names in a zip may be in code page 437, which RHEL 9's C library reads only with an optional package.
set(Iconv_IS_BUILT_IN OFF)
