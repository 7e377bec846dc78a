// What the subcommands that publish a cache say afterwards.
#include "command.hpp"

namespace dlcache::cli {

std::string describe_unused(const UnusedFiles& unused, bool pruned) {
  return fmt::format("earlier builds' shards {} {}{}", pruned ? "were pruned, freeing" : "take",
                     human_bytes(unused.bytes),
                     pruned ? "" : "; --prune removes them, once nothing reads them");
}

}  // namespace dlcache::cli
