// The kinds of option that subcommands take. Parsing a wrong value throws std::invalid_argument.
#pragma once

#include <fmt/ranges.h>

#include <CLI/CLI.hpp>
#include <climits>
#include <string>

#include "base/names.hpp"
#include "sources/text.hpp"

namespace dlcache::cli {

inline constexpr int kMaxJobs = 1024;

/// Lists the options that are added from here on under `heading` in the help.
inline void start_group(CLI::App& app, const std::string& heading) {
  app.option_defaults()->group(heading);
}

/// Accepts decimal digits only. CLI11's own parser would read "0256" as octal.
inline int parse_count(std::string_view text, int most, std::string_view name) {
  const int count = parse_number<int>(text).value_or(0);
  if (count < 1 || count > most) {
    reject("{} must be a whole number from 1 to {}, not {}", name, most, quote(text));
  }
  return count;
}

template <typename Target>
CLI::Option* add_count(CLI::App& app, const std::string& name, Target& target, int most,
                       const std::string& help) {
  const auto set = [&target, name, most](const std::string& text) {
    target = parse_count(text, most, name);
  };
  return app.add_option_function<std::string>(name, set, help)->type_name("N");
}

/// Adds an option whose value is one of an enumeration's names.
template <typename Enum, typename Target>
CLI::Option* add_choice(CLI::App& app, const std::string& name, Target& target,
                        const std::string& help) {
  const auto set = [&target, name](const std::string& word) {
    target = parse_name<Enum>(word, name);
  };
  return app.add_option_function<std::string>(name, set, help)
      ->type_name(fmt::format("{}", fmt::join(Names<Enum>::kAll, "|")));
}

/// Adds a path argument, which is required unless `target` is a std::optional.
template <typename Target>
CLI::Option* add_path(CLI::App& app, const std::string& name, Target& target,
                      const std::string& help) {
  const auto set = [&target, name](const std::string& path) {
    if (path.empty()) {
      reject("{} cannot be empty", name);
    }
    target = path;
  };
  return app.add_option_function<std::string>(name, set, help)
      ->required(std::is_same_v<Target, std::string>)
      ->type_name("");
}

/// Adds the hidden option by which the Python package passes the sockets on which it serves.
inline CLI::Option* add_sockets(CLI::App& app, std::vector<int>& sockets) {
  const auto set = [&sockets](const std::string& text) {
    for (const auto& word : CLI::detail::split(text, ',')) {
      sockets.push_back(parse_count(word, INT_MAX, "a socket"));
    }
  };
  return app.add_option_function<std::string>("--sockets", set)->group("");
}

}  // namespace dlcache::cli
