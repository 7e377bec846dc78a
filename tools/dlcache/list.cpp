#include "list.hpp"

#include <fmt/chrono.h>

#include "arguments.hpp"
#include "sources/escape.hpp"
#include "store/advice.hpp"

namespace dlcache::cli {
namespace {

constexpr const char* kListDescription =
    "List the caches in a folder.\n\n"
    "For each cache, the command shows its source, its build options, its size and when it was "
    "last used. A cache that a trainer integration created is marked as automatic.";

constexpr const char* kListFooter = R"(Examples:
  dlcache list
  dlcache list scratch --json)";

std::string describe_origin(const CacheEntry& entry) {
  if (!entry.manifest) {
    return "unknown, because the cache is unfinished or damaged";
  }
  const Json& build = entry.manifest->build;
  if (build.contains("source")) {
    return quote(recorded_source(build).native());
  }
  return entry.is_automatic ? "a trainer integration" : "a Writer";
}

/// A cache that a Writer made has only its first field's codec.
Json options_of_entry(const CacheEntry& entry) {
  Json options = Json::object();
  if (entry.manifest) {
    options["codec"] = name_of(entry.manifest->fields.at(0).codec.value_or(Codec::raw));
    const Json recorded = entry.manifest->build.value("options", Json::object());
    for (const auto& option : recorded.items()) {
      if (!option.value().is_null()) {
        options[option.key()] = option.value();
      }
    }
  }
  return options;
}

}  // namespace

std::vector<CacheEntry> caches_in(const std::optional<std::string>& folder) {
  std::error_code error;
  if (!folder && !std::filesystem::exists(automatic_cache_folder(), error) && !error) {
    return {};
  }
  return list_caches(std::filesystem::absolute(folder ? Path(*folder) : automatic_cache_folder()));
}

Json describe_listed(const CacheEntry& entry, std::string& text) {
  const Json options = options_of_entry(entry);
  std::string words;
  for (const auto& option : options.items()) {
    if (option.key() == "codec" || !is_default_option(option.key(), option.value())) {
      words += fmt::format("{}{} {}", words.empty() ? "" : " ", option_flag(option.key()),
                           option_word(option.value()));
    }
  }
  const std::int64_t samples = entry.manifest ? entry.manifest->samples() : 0;
  constexpr std::array kUses = {"", ", in use", ", possibly in use on another node"};
  text += fmt::format(
      "{}{}\n  source    {}\n  options   {}\n  size      {}, {}{}\n  last use  {:%Y-%m-%d %H:%M} "
      "UTC{}\n",
      printable(entry.path.native()), entry.is_automatic ? " (automatic)" : "",
      describe_origin(entry), words, counted(samples, "sample"), human_bytes(entry.bytes),
      entry.unused_bytes > 0
          ? fmt::format(", including {} from earlier builds", human_bytes(entry.unused_bytes))
          : "",
      fmt::gmtime(entry.last_use), kUses.at(static_cast<std::size_t>(entry.use)));
  return {
      {"path", as_utf8(entry.path)},
      {"automatic", entry.is_automatic},
      {"source", entry.manifest ? entry.manifest->build.value("source", Json()) : Json()},
      {"options", options},
      {"samples", samples},
      {"bytes", entry.bytes},
      {"unused_bytes", entry.unused_bytes},
      {"last_use", entry.last_use},
      {"use", name_of(entry.use)},
  };
}

Command add_list(CLI::App& program) {
  CLI::App& app = *program.add_subcommand("list", kListDescription);
  app.footer(kListFooter);
  const auto folder = std::make_shared<std::optional<std::string>>();
  add_path(app, "DIR", *folder, kCacheFolderHelp);
  const auto run = [folder] {
    Report report{{}, {{"caches", Json::array()}}};
    std::uint64_t bytes = 0;
    for (const CacheEntry& entry : caches_in(*folder)) {
      report.json["caches"].push_back(describe_listed(entry, report.text));
      bytes += entry.bytes;
    }
    report.json["bytes"] = bytes;
    report.text +=
        fmt::format("{} in {}, {} in total\n", counted(report.json["caches"].size(), "cache"),
                    quote(folder->value_or(automatic_cache_folder())), human_bytes(bytes));
    return report;
  };
  return {&app, run};
}

}  // namespace dlcache::cli
