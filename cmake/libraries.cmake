# Finds the system's libraries, and names the packages of all that are missing in one message.
# requirements/debian.txt and environment.yml list the same packages.
macro(dlcache_require found debian conda)
  if(NOT ${found})
    string(APPEND missing_debian " ${debian}")
    string(APPEND missing_conda " ${conda}")
  endif()
endmacro()

macro(dlcache_stop_if_missing)
  if(missing_debian)
    message(FATAL_ERROR "dlcache needs packages that are missing or too old.\n"
      " Debian 12 or Ubuntu 24.04: sudo apt-get install${missing_debian}\n"
      " Without root: conda install -c conda-forge${missing_conda}\n"
      " See docs/installing.md.")
  endif()
endmacro()

# Defines PkgConfig::<module>. A version such as ">=4.5" may follow.
macro(dlcache_find_module module debian conda)
  pkg_check_modules(${module} QUIET IMPORTED_TARGET ${module}${ARGN})
  dlcache_require(${module}_FOUND ${debian} ${conda})
endmacro()

macro(dlcache_find_package name debian conda)
  find_package(${name} ${ARGN} QUIET)
  dlcache_require(${name}_FOUND ${debian} ${conda})
endmacro()

# Defines system::<name>, for a library that comes without a description of itself.
macro(dlcache_find_library name header debian conda)
  find_library(${name}_LIBRARY ${name})
  # The headers beside that library, since the system may have those of another version.
  cmake_path(GET ${name}_LIBRARY PARENT_PATH library_folder)
  find_path(${name}_INCLUDE_DIR ${header} HINTS ${library_folder}/../include PATH_SUFFIXES ${ARGN})
  set(found OFF)
  if(${name}_INCLUDE_DIR AND ${name}_LIBRARY)
    set(found ON)
  endif()
  dlcache_require(found ${debian} ${conda})
  add_library(system::${name} UNKNOWN IMPORTED)
  set_target_properties(system::${name} PROPERTIES
    IMPORTED_LOCATION ${${name}_LIBRARY} INTERFACE_INCLUDE_DIRECTORIES ${${name}_INCLUDE_DIR})
endmacro()

# GTest asks for this too, so without it a second run would change every command before glibc 2.34.
set(THREADS_PREFER_PTHREAD_FLAG ON)
find_package(Threads REQUIRED)
dlcache_find_package(PkgConfig pkg-config pkg-config)
dlcache_stop_if_missing()

dlcache_find_package(fmt libfmt-dev fmt 9)
dlcache_find_package(nlohmann_json nlohmann-json3-dev nlohmann_json 3.11)
dlcache_find_module(libhwy libhwy-dev libhwy)
dlcache_find_module(libjpeg libjpeg-dev libjpeg-turbo)
dlcache_find_module(libxxhash libxxhash-dev xxhash)
dlcache_find_module(libzstd libzstd-dev zstd)
if(DLCACHE_COMPILER)
  dlcache_find_package(CLI11 libcli11-dev cli11)
  dlcache_find_package(Iconv libc6-dev libiconv)
  dlcache_find_module(libarchive libarchive-dev libarchive)
  dlcache_find_module(libdeflate libdeflate-dev libdeflate)
  dlcache_find_module(libexif libexif-dev libexif)
  dlcache_find_module(libpng libpng-dev libpng)
  dlcache_find_module(libtiff-4 libtiff-dev libtiff >=4.5)
  dlcache_find_module(libwebpdemux libwebp-dev libwebp-base)
  dlcache_find_module(pugixml libpugixml-dev pugixml)
  dlcache_find_module(yaml-cpp libyaml-cpp-dev yaml-cpp)
  dlcache_find_module(zlib zlib1g-dev zlib)
  dlcache_find_library(gif gif_lib.h libgif-dev giflib)
  dlcache_find_library(lmdb lmdb.h liblmdb-dev lmdb)
  dlcache_find_library(utf8proc utf8proc.h libutf8proc-dev libutf8proc)
  # Debian ships OpenCV's CMake files only with all of its modules, and two are needed.
  dlcache_find_library(opencv_imgproc opencv2/imgproc.hpp libopencv-imgproc-dev libopencv opencv4 opencv5)
endif()
if(SKBUILD)
  dlcache_find_package(Python python3-dev python 3.10
    COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
endif()
if(DLCACHE_DEVELOPER)
  dlcache_find_package(GTest libgtest-dev gtest)
endif()
dlcache_stop_if_missing()

# The kernels use vectors of 16 or 32 bytes, or of 64 where they include kernels/avx512.hpp. The
# few processors that have SSSE3 but not SSE4 are not worth compiling every kernel again.
# Highway distrusts its emulated target under GCC 12.2; the kernels' tests run it.
add_library(dlcache_highway INTERFACE)
target_link_libraries(dlcache_highway INTERFACE PkgConfig::libhwy)
target_compile_definitions(dlcache_highway INTERFACE
  HWY_BROKEN_EMU128=0
  "HWY_DISABLED_TARGETS=((HWY_AVX2-1)|HWY_SSSE3|HWY_SVE2_128|HWY_SVE_256|HWY_SVE2|HWY_SVE|HWY_RVV)")
if(CMAKE_SYSTEM_PROCESSOR STREQUAL aarch64)
  # Every aarch64 processor has NEON, so this turns Highway's run-time choice off. With it on, GCC
  # compiles the kernels for NEON with AES, and then cannot inline their vectors into std::array.
  target_compile_definitions(dlcache_highway INTERFACE TOOLCHAIN_MISS_SYS_AUXV_H)
endif()

# Only some builds of xxHash choose their instruction set at run time.
include(CheckCXXSymbolExists)
set(CMAKE_REQUIRED_LIBRARIES PkgConfig::libxxhash)
check_cxx_symbol_exists(XXH3_64bits_dispatch xxh_x86dispatch.h DLCACHE_XXH_DISPATCH)
unset(CMAKE_REQUIRED_LIBRARIES)

if(DLCACHE_COMPILER)
  pkg_check_modules(libwebp REQUIRED QUIET IMPORTED_TARGET libwebp)
  add_library(dlcache_opencv INTERFACE)
  find_library(OPENCV_CORE opencv_core REQUIRED)
  target_link_libraries(dlcache_opencv INTERFACE system::opencv_imgproc ${OPENCV_CORE})
endif()
