# The part of `make test-sanitizers` that is quick enough for CI. It instruments only a few files,
# with the compiler at hand, and takes the rest from the ordinary build.
function(dlcache_sanitized name sanitizers)
  list(TRANSFORM ARGN PREPEND ${PROJECT_SOURCE_DIR}/)
  list(TRANSFORM ARGN APPEND .cpp)
  add_executable(${name} EXCLUDE_FROM_ALL ${ARGN})
  set_target_properties(${name} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  target_include_directories(${name} PRIVATE . ../include)
  target_compile_options(${name} PRIVATE -O0 -g1 -fsanitize=${sanitizers} -fno-sanitize-recover=all)
  target_compile_definitions(${name} PRIVATE _GLIBCXX_ASSERTIONS)
  target_link_options(${name} PRIVATE -fsanitize=${sanitizers})
  target_link_libraries(${name} PRIVATE dlcache_private GTest::gtest_main Threads::Threads)
endfunction()

# The code that follows the numbers in a shard, under the ordinary tests. The whole program's
# allocations, copies and leaks are watched too.
dlcache_sanitized(quick_address address,undefined
  lib/codec/codec lib/codec/jpeg lib/codec/zstd
  lib/store/cache lib/store/column lib/store/dataset lib/store/grid lib/store/group_cache
  lib/store/pages lib/store/reads lib/store/rows lib/store/shard_file
  lib/loader/batch_job lib/loader/buffer_pool lib/loader/collator lib/loader/engine
  lib/loader/epoch_tracker lib/loader/prefetcher lib/loader/block_group_reader)
target_link_libraries(quick_address PRIVATE $<TARGET_OBJECTS:dlcache_tests> dlcache_runtime)
add_dependencies(quick_address dlcache_tests)

# TSan must see all of a program, so this is only the thread pool.
dlcache_sanitized(quick_thread thread
  tests/base/thread_pool_test lib/base/errors lib/base/fork lib/base/stopwatch lib/base/thread_pool)
