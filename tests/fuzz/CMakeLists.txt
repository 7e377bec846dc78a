# For each <name>_fuzzer.cpp: fuzz_<name>, and the test that leaves its seeds in corpus/<name>. Other
# builds than the one for ASan only list the sources, for clang-tidy.
add_library(fuzz_options INTERFACE)
target_include_directories(fuzz_options INTERFACE ..)
target_link_libraries(fuzz_options INTERFACE dlcache_runtime dlcache_private)

foreach(part libfuzzer seeds_test)
  add_library(${part} OBJECT ${part}.cpp)
  target_link_libraries(${part} PUBLIC fuzz_options)
endforeach()
target_link_libraries(seeds_test PUBLIC GTest::gtest_main)

set(names shard manifest)
if(DLCACHE_COMPILER)
  list(APPEND names config labels)
endif()

foreach(name ${names})
  add_library(${name}_fuzzer OBJECT ${name}_fuzzer.cpp)
  target_link_libraries(${name}_fuzzer PUBLIC fuzz_options)
  if(DLCACHE_SANITIZE STREQUAL "address")
    add_executable(fuzz_${name})
    target_link_libraries(fuzz_${name} PRIVATE ${name}_fuzzer libfuzzer -fsanitize=fuzzer)
    add_executable(seed_${name})
    target_link_libraries(seed_${name} PRIVATE ${name}_fuzzer seeds_test)
    file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/corpus/${name})
    add_test(NAME seed_${name} COMMAND seed_${name} --gtest_brief=1
      WORKING_DIRECTORY ${PROJECT_BINARY_DIR}/corpus/${name})
  endif()
endforeach()

if(DLCACHE_COMPILER)
  target_link_libraries(labels_fuzzer PUBLIC dlcache_compiler)
  set(command ${PROJECT_SOURCE_DIR}/tools/dlcache)
  add_library(config_file STATIC ${command}/config_file.cpp)
  set_target_properties(config_file PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  target_include_directories(config_file PUBLIC ${command})
  target_link_libraries(config_file PUBLIC dlcache_compiler PkgConfig::yaml-cpp)
  target_link_libraries(config_fuzzer PUBLIC config_file)
endif()

if(NOT DLCACHE_SANITIZE STREQUAL "address")
  set_directory_properties(PROPERTIES EXCLUDE_FROM_ALL ON)
endif()
