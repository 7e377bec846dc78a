#include <ctime>

#include "arguments.hpp"
#include "list.hpp"

namespace dlcache::cli {
namespace {

constexpr const char* kCleanDescription =
    "Delete automatic caches, and the shards of earlier builds.\n\n"
    "An automatic cache is one that a trainer integration created. The next training run builds it "
    "again. From any other cache, the command deletes only the shards that earlier builds left "
    "behind. It does not touch a cache that is being read or built.";

constexpr const char* kCleanFooter = R"(Examples:
  dlcache clean --dry-run
  dlcache clean --older-than 30)";

constexpr int kMaxDays = 36500;
constexpr std::int64_t kSecondsInADay = 86400;

struct CleanArguments {
  std::optional<std::string> folder;
  int days = 0;
  bool dry_run = false;
  bool assume_idle = false;
};

/// Returns "removed", "pruned" or "kept". It updates the entry's use if that has changed.
std::string_view clean_one(CacheEntry& entry, const CleanArguments& arguments) {
  const bool is_old =
      arguments.days == 0 || std::time(nullptr) - entry.last_use >= arguments.days * kSecondsInADay;
  const bool removes = entry.is_automatic && is_old;
  const bool is_idle =
      entry.use == Use::idle || (entry.use == Use::unknown && arguments.assume_idle);
  if (!is_idle || (!removes && entry.unused_bytes == 0)) {
    return "kept";
  }
  const Use use = arguments.dry_run ? Use::idle
                                    : (removes ? remove_cache : remove_earlier_versions)(
                                          entry.path, arguments.assume_idle);
  if (use != Use::idle) {
    entry.use = use;
    return "kept";
  }
  return removes ? "removed" : "pruned";
}

Report clean(const CleanArguments& arguments) {
  Report report{{}, {{"caches", Json::array()}}};
  std::uint64_t freed = 0;
  bool has_unknown = false;
  for (CacheEntry& entry : caches_in(arguments.folder)) {
    const std::string_view action = clean_one(entry, arguments);
    freed +=
        (action == "removed" ? entry.bytes : 0) + (action == "pruned" ? entry.unused_bytes : 0);
    has_unknown |= action == "kept" && entry.use == Use::unknown && !arguments.assume_idle;
    report.text += fmt::format("{}{} ", arguments.dry_run ? "would be " : "", action);
    Json described = describe_listed(entry, report.text);
    described["action"] = action;
    report.json["caches"].push_back(std::move(described));
  }
  report.json["freed_bytes"] = freed;
  report.text +=
      fmt::format("{} {}\n", arguments.dry_run ? "this would free" : "freed", human_bytes(freed));
  if (has_unknown) {
    report.text +=
        "On this filesystem, dlcache cannot detect readers on other nodes. If you are sure that "
        "there are none, add --assume-idle\n";
  }
  return report;
}

}  // namespace

Command add_clean(CLI::App& program) {
  CLI::App& app = *program.add_subcommand("clean", kCleanDescription);
  app.footer(kCleanFooter);
  const auto arguments = std::make_shared<CleanArguments>();
  add_path(app, "DIR", arguments->folder, kCacheFolderHelp);
  add_count(app, "--older-than", arguments->days, kMaxDays,
            "Delete an automatic cache only if it has not been used for this many days. By "
            "default, every automatic cache that is not in use is deleted.")
      ->type_name("DAYS");
  app.add_flag("--dry-run", arguments->dry_run, "Show what would be deleted, and delete nothing.");
  app.add_flag(
      "--assume-idle", arguments->assume_idle,
      "Assume that no other node is reading the caches. On a network filesystem, dlcache cannot "
      "detect readers on other nodes, so it deletes nothing there without this option.");
  return {&app, [arguments] { return clean(*arguments); }};
}

}  // namespace dlcache::cli
