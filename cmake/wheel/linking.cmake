# Changes how the libraries of libraries.cmake are linked, so that the binaries run on RHEL 8.
# That system's libstdc++ is too old for C++20, so each binary has its own, which it does not export.
# libgcc_s stays shared, because glibc unwinds an exiting thread with it.
add_link_options(-static-libstdc++ LINKER:--exclude-libs=ALL,--gc-sections,--as-needed)

# The Python module must not load any library that needs the system's libstdc++. That copy would
# then be used by every module imported later, even one that was built for a newer copy.
set_target_properties(fmt::fmt PROPERTIES INTERFACE_COMPILE_DEFINITIONS FMT_HEADER_ONLY)
add_library(dlcache_highway_targets STATIC ${CMAKE_CURRENT_LIST_DIR}/highway_targets.cpp)
target_include_directories(dlcache_highway_targets SYSTEM PRIVATE ${libhwy_INCLUDE_DIRS})
set_target_properties(PkgConfig::libhwy PROPERTIES
  INTERFACE_COMPILE_OPTIONS -DHWY_HEADER_ONLY INTERFACE_LINK_LIBRARIES dlcache_highway_targets)

# The shared libarchive needs LZO, which is GPL, and libxml2. The static one contributes only the
# readers that dlcache calls, and those need neither.
set_target_properties(PkgConfig::libarchive PROPERTIES
  INTERFACE_LINK_LIBRARIES "${wheel_tools}/lib/libarchive.a;bz2;crypto;lzma;z;zstd")
target_link_directories(PkgConfig::libarchive INTERFACE ${wheel_tools}/lib)

target_link_libraries(dlcache_opencv INTERFACE z ${CMAKE_DL_LIBS})

if(NOT DLCACHE_XXH_DISPATCH)
  message(FATAL_ERROR "A wheel needs the xxHash that cmake/wheel/CMakeLists.txt compiles")
endif()
