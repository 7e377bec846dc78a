# Compiles the two libraries that conda-forge does not have in a form that suits a wheel. Each is
# installed with its licence into opt/NAME of the toolchain's environment. SOURCES is the folder
# that holds the files of requirements/wheel-sources.txt.
cmake_minimum_required(VERSION 3.24)
project(dlcache_wheel_libraries LANGUAGES C)
include(ExternalProject)
include(FetchContent)

# conda-forge's OpenCV needs OpenGL, LAPACK and the Fortran runtime. This one has two modules and
# no optional parts. Like Debian's, it is built without IPP, which would change the resized pixels.
file(GLOB archive ${SOURCES}/opencv_python_headless-*.tar.gz)
set(prefix ${wheel_tools}/opt/opencv)
set(without ADE AVIF EIGEN FFMPEG FLATBUFFERS GSTREAMER GTK IPP ITT JASPER JPEG LAPACK OBSENSOR
  OPENCL OPENEXR OPENJPEG PNG PROTOBUF TIFF V4L VA VA_INTEL VTK WEBP 1394)
list(TRANSFORM without REPLACE .+ -DWITH_\\0=OFF)
ExternalProject_Add(opencv
  URL ${archive}
  SOURCE_SUBDIR opencv
  USES_TERMINAL_BUILD ON
  LOG_CONFIGURE ON
  LOG_INSTALL ON
  LOG_OUTPUT_ON_FAILURE ON
  CMAKE_ARGS --toolchain ${CMAKE_TOOLCHAIN_FILE} --install-prefix ${prefix}
    -DCMAKE_BUILD_TYPE=Release -DCMAKE_INSTALL_LIBDIR=lib -DOPENCV_LICENSES_INSTALL_PATH=licenses
    -DBUILD_SHARED_LIBS=OFF -DBUILD_LIST=core,imgproc -DBUILD_opencv_apps=OFF -DBUILD_TESTS=OFF
    -DBUILD_PERF_TESTS=OFF -DBUILD_JAVA=OFF -DOPENCV_PYTHON_SKIP_DETECTION=ON -DCV_TRACE=OFF
    -DCPU_DISPATCH=AVX2 ${without})
ExternalProject_Get_Property(opencv SOURCE_DIR)
install(FILES ${SOURCE_DIR}/opencv/LICENSE ${SOURCE_DIR}/opencv/COPYRIGHT DESTINATION ${prefix}/licenses)

# conda-forge's xxHash always uses SSE2. This one chooses its instruction set at run time.
file(GLOB archive ${SOURCES}/xxhash-*.tar.gz)
set(prefix ${wheel_tools}/opt/xxhash)
FetchContent_Declare(xxhash URL ${archive})
FetchContent_MakeAvailable(xxhash)
set(source ${xxhash_SOURCE_DIR}/deps/xxhash)
add_library(xxhash STATIC ${source}/xxhash.c ${source}/xxh_x86dispatch.c)
target_compile_options(xxhash PRIVATE -O3 -fPIC)
file(WRITE ${PROJECT_BINARY_DIR}/libxxhash.pc "Name: xxhash\nDescription: xxHash\nVersion: 0.8\n"
  "Cflags: -I${prefix}/include\nLibs: -L${prefix}/lib -lxxhash\n")
install(TARGETS xxhash DESTINATION ${prefix}/lib)
install(FILES ${source}/xxhash.h ${source}/xxh_x86dispatch.h DESTINATION ${prefix}/include)
install(FILES ${PROJECT_BINARY_DIR}/libxxhash.pc DESTINATION ${prefix}/lib/pkgconfig)
install(FILES ${source}/LICENSE DESTINATION ${prefix}/licenses)
