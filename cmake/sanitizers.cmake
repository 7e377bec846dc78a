# Instruments every target. Needs Clang, whose runtime also has libFuzzer.
set(DLCACHE_SANITIZE "" CACHE STRING "address (with UBSan and libFuzzer's coverage), or thread")

if(DLCACHE_SANITIZE STREQUAL "address")
  set(sanitizers -fsanitize=address,undefined,fuzzer-no-link -fno-sanitize-recover=all)
  # ASan cannot see an index that strays within a mapping, or within a vector's spare room.
  add_compile_definitions(_GLIBCXX_ASSERTIONS)
elseif(DLCACHE_SANITIZE STREQUAL "thread")
  set(sanitizers -fsanitize=thread)
elseif(DLCACHE_SANITIZE)
  message(FATAL_ERROR "DLCACHE_SANITIZE must be address or thread, not ${DLCACHE_SANITIZE}")
endif()

if(DLCACHE_SANITIZE)
  set(CMAKE_CXX_FLAGS_RELEASE "-O1 -g1 -fno-omit-frame-pointer")
  add_compile_options(${sanitizers})
  add_link_options(${sanitizers})
endif()
