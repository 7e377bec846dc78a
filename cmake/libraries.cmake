# Finds the system's libraries. requirements/debian.txt names their Debian packages.
find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(fmt 9 REQUIRED)
find_package(nlohmann_json 3.11 REQUIRED)

macro(dlcache_find_modules)
  foreach(module ${ARGN})
    pkg_check_modules(${module} REQUIRED IMPORTED_TARGET ${module})
  endforeach()
endmacro()

dlcache_find_modules(libhwy libjpeg libzstd libxxhash)

# The kernels use vectors of 16 or 32 bytes, which rules out the wider and the scalable targets.
# Highway distrusts its emulated target under GCC 12.2; the kernels' tests run it.
add_library(dlcache_highway INTERFACE)
target_link_libraries(dlcache_highway INTERFACE PkgConfig::libhwy)
target_compile_definitions(dlcache_highway INTERFACE
  HWY_BROKEN_EMU128=0
  "HWY_DISABLED_TARGETS=((HWY_AVX2-1)|HWY_SVE2_128|HWY_SVE_256|HWY_SVE2|HWY_SVE|HWY_RVV)")

# Only some builds of xxHash choose their instruction set at run time.
include(CheckCXXSymbolExists)
set(CMAKE_REQUIRED_LIBRARIES PkgConfig::libxxhash)
check_cxx_symbol_exists(XXH3_64bits_dispatch xxh_x86dispatch.h DLCACHE_XXH_DISPATCH)
unset(CMAKE_REQUIRED_LIBRARIES)

if(DLCACHE_COMPILER)
  dlcache_find_modules(libpng libwebp libwebpdemux libexif lmdb pugixml yaml-cpp)
  pkg_check_modules(libtiff-4 REQUIRED IMPORTED_TARGET libtiff-4>=4.5)
  find_package(CLI11 REQUIRED)
  find_path(STB_INCLUDE_DIR stb_image.h PATH_SUFFIXES stb REQUIRED)
  find_path(CSV_INCLUDE_DIR csv.h REQUIRED)
  find_library(CSV_LIBRARY csv REQUIRED)
  find_path(UTF8PROC_INCLUDE_DIR utf8proc.h REQUIRED)
  find_library(UTF8PROC_LIBRARY utf8proc REQUIRED)

  # Debian ships OpenCV's CMake files only with all of its modules, and two are needed.
  find_path(OPENCV_INCLUDE_DIR opencv2/imgproc.hpp PATH_SUFFIXES opencv4 opencv5 REQUIRED)
  find_library(OPENCV_CORE opencv_core REQUIRED)
  find_library(OPENCV_IMGPROC opencv_imgproc REQUIRED)
  add_library(dlcache_opencv INTERFACE)
  target_include_directories(dlcache_opencv SYSTEM INTERFACE ${OPENCV_INCLUDE_DIR})
  target_link_libraries(dlcache_opencv INTERFACE ${OPENCV_IMGPROC} ${OPENCV_CORE})
endif()
