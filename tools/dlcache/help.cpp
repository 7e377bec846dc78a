#include "help.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <sstream>
#include <vector>

namespace dlcache::cli {
namespace {

constexpr std::size_t kHelpWidth = 80;
constexpr std::size_t kEntryIndent = 6;

/// Breaks each line of `text` at its spaces, and indents the result. Empty lines are kept.
std::string wrap_lines(const std::string& text, std::size_t indent) {
  std::string wrapped;
  std::istringstream lines(text);
  for (std::string paragraph; std::getline(lines, paragraph);) {
    std::string line;
    std::istringstream words(paragraph);
    for (std::string word; words >> word;) {
      if (!line.empty() && line.size() + 1 + word.size() > kHelpWidth) {
        wrapped += line + "\n";
        line.clear();
      }
      line += std::string(line.empty() ? indent : 1, ' ') + word;
    }
    wrapped += line + "\n";
  }
  return wrapped;
}

std::string help_entry(const std::string& names, const std::string& text) {
  return fmt::format("  {}\n{}", names, wrap_lines(text, kEntryIndent));
}

/// Returns the option's entry, which ends with the options that it requires or excludes.
std::string option_entry(const CLI::App& app, const CLI::Option& option) {
  std::string names = option.get_name();
  if (!option.get_snames().empty()) {
    names = fmt::format("-{}, {}", option.get_snames()[0], names);
  }
  if (option.get_expected_max() > 0 && !option.get_type_name().empty()) {
    names += " " + option.get_type_name();
  }
  std::string text = option.get_description();
  std::vector<std::string> excluded;
  for (const CLI::Option* other : app.get_options()) {
    if (std::ranges::count(option.get_needs(), other) > 0) {
      text += fmt::format(" It requires `{}`.", other->get_name());
    }
    if (std::ranges::count(option.get_excludes(), other) > 0) {
      excluded.push_back("`" + other->get_name() + "`");
    }
  }
  if (!excluded.empty()) {
    text += fmt::format(" It cannot be combined with {}.", fmt::join(excluded, " or "));
  }
  return help_entry(names, text);
}

}  // namespace

std::string Help::make_help(const CLI::App* app, std::string /*name*/,
                            CLI::AppFormatMode /*mode*/) const {
  std::string usage = app->get_parent() != nullptr
                          ? fmt::format("dlcache {} [OPTIONS]", app->get_name())
                          : "dlcache COMMAND [OPTIONS] ...";
  std::vector<std::pair<std::string, std::string>> groups;
  const auto add = [&groups](const std::string& heading, const std::string& entry) {
    if (groups.empty() || groups.back().first != heading) {
      groups.emplace_back(heading, "");
    }
    groups.back().second += entry;
  };
  for (const CLI::App* command : app->get_subcommands(nullptr)) {
    const std::string description = command->get_description();
    add("Commands", help_entry(command->get_name(), description.substr(0, description.find('\n'))));
  }
  for (const CLI::Option* option : app->get_options()) {
    if (option->get_positional()) {
      usage += option->get_required() ? " " + option->get_name() : " [" + option->get_name() + "]";
      add("Arguments", option_entry(*app, *option));
    } else if (!option->get_group().empty()) {  // An option without a group is hidden.
      add(option->get_group(), option_entry(*app, *option));
    }
  }
  std::string text = fmt::format("Usage: {}\n\n{}", usage, wrap_lines(app->get_description(), 0));
  for (const auto& [heading, entries] : groups) {
    text += fmt::format("\n{}:\n{}", heading, entries);
  }
  return fmt::format("{}\n{}\n", text, app->get_footer());
}

}  // namespace dlcache::cli
