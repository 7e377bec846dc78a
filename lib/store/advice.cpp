#include "store/advice.hpp"

#include <algorithm>
#include <charconv>

#include "codec/codec.hpp"
#include "store/staging_record.hpp"

namespace dlcache {
namespace fs = std::filesystem;
namespace {

constexpr std::string_view kPlain =
    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+.,/:@%";

constexpr std::string_view kCallStart = "dlcache.build(";

bool is_printable(std::string text) {
  std::ranges::replace(text, '"', ' ');
  std::ranges::replace(text, '\\', ' ');
  return quote(text).size() == text.size() + 2;
}

/// A manifest has `\xNN` for the bytes of a path that are not UTF-8.
std::string restore_path(const std::string& recorded) {
  std::string path;
  for (std::string_view rest = recorded; !rest.empty();) {
    unsigned char byte = 0;
    const bool escaped = rest.size() >= 4 && rest.starts_with("\\x") &&
                         std::from_chars(&rest[2], &rest[2] + 2, byte, 16).ptr == &rest[2] + 2;
    path += escaped ? static_cast<char>(byte) : rest[0];
    rest.remove_prefix(escaped ? 4 : 1);
  }
  std::error_code error;
  return path == recorded || fs::exists(recorded, error) ? recorded : path;
}

std::string stage_command(const Path& source, const Path& copy) {
  return fmt::format("dlcache stage {} {}", shell_word(source.native()),
                     shell_word(fs::weakly_canonical(copy).parent_path().native()));
}

}  // namespace

bool has_format(const Json& build, std::string_view format) {
  const Json options = build.value("options", Json());
  return options.is_object() && options.value("format", Json()) == format;
}

std::string shell_word(std::string_view text) {
  if (!text.empty() && text.find_first_not_of(kPlain) == std::string_view::npos) {
    return std::string(text);
  }
  const bool printable = is_printable(std::string(text));
  std::string word = printable ? "'" : "$'";
  for (const char letter : text) {
    if (printable && letter == '\'') {
      word += R"('\'')";
    } else if (printable || kPlain.find(letter) != std::string_view::npos) {
      word += letter;
    } else {
      word += fmt::format("\\{:03o}", static_cast<unsigned char>(letter));
    }
  }
  return word + "'";
}

std::string option_flag(std::string name) {
  std::ranges::replace(name, '_', '-');
  return shell_word("--" + name);
}

std::string option_word(const Json& value) {
  if (value.is_string()) {
    return shell_word(restore_path(value.get<std::string>()));
  }
  const std::string text = dump_json(value);
  return shell_word(value.is_array() ? text.substr(1, text.size() - 2) : text);
}

bool is_default_option(const std::string& name, const Json& value) {
  const Json defaults = {
      {"class_order", "text"}, {"codec", "raw"}, {"interpolation", "area"}, {"on_error", "fail"}};
  return value.is_null() || value == defaults.value(name, Json());
}

std::string build_command(const Path& source, const Path& cache, const Json& options) {
  const Json format = options.is_object() ? options.value("format", Json()) : Json();
  const bool is_call = format == kPythonFormat || format == kTrainerFormat;
  std::string command =
      is_call ? fmt::format("{}SOURCE, {})", kCallStart, quote(fs::absolute(cache).native()))
              : fmt::format("dlcache build {} {}", shell_word(fs::absolute(source).native()),
                            shell_word(fs::absolute(cache).native()));
  for (const auto& option : options.items()) {
    if (is_default_option(option.key(), option.value())) {
      continue;
    }
    if (!is_call) {
      const std::string word = option_word(option.value());
      command += option_flag(option.key()).insert(0, " ") + (word.starts_with('-') ? "=" : " ");
      command += word;
    } else if (option.key() != "format") {
      command.insert(command.size() - 1, fmt::format(", {}={}", shell_word(option.key()),
                                                     option.value().dump(-1, ' ', true)));
    }
  }
  return command;
}

std::string with_option(std::string command, const std::string& name, std::string_view value) {
  if (command.starts_with(kCallStart)) {
    return command.insert(command.size() - 1,
                          fmt::format(", {}={}", name, value.empty() ? "True" : quote(value)));
  }
  return fmt::format("{} {}{}{}", command, option_flag(name), value.empty() ? "" : " ", value);
}

Path recorded_source(const Json& build) {
  const Json source = build.value("source", Json());
  return source.is_string() && !source.get<std::string>().empty()
             ? restore_path(source.get<std::string>())
             : "SOURCE";
}

std::string rebuild_command(const Json& build, const Path& cache) {
  return build_command(recorded_source(build), cache, build.value("options", Json::object()));
}

std::string recode_advice(const Path& cache, const Manifest& manifest, Codec codec) {
  if (!manifest.build.value("options", Json()).is_object() || manifest.build.contains("part") ||
      has_format(manifest.build, kTrainerFormat) || staged_from(cache)) {
    return {};
  }
  Json build = manifest.build;
  build["options"].update({{"codec", name_of(codec)}, {"quality", nullptr}});
  return fmt::format(" To rebuild it with {}, run: {}", name_of(codec),
                     rebuild_command(build, cache));
}

std::string repair_advice(const Path& cache, const Manifest& manifest) {
  if (const std::optional<Path> source = staged_from(cache)) {
    return "To repair this copy, run: " + stage_command(*source, cache);
  }
  if (!manifest.build.contains("options")) {
    return "This cache was written by a Writer. To repair it, run the program that wrote it again, "
           "or restore it from a backup";
  }
  if (has_format(manifest.build, kTrainerFormat)) {
    return "The next training run will repair it";
  }
  if (manifest.build.contains("part")) {
    return "This is one part of a build. Run `dlcache merge`, which prints the command that "
           "repairs it";
  }
  return "To repair it, run: " + rebuild_command(manifest.build, cache);
}

std::string prune_advice(const Path& cache, const Manifest& manifest) {
  const std::optional<Path> source = staged_from(cache);
  if (!source && !manifest.build.contains("options")) {
    return "The next Writer with prune=True will remove them";
  }
  if (!source && has_format(manifest.build, kTrainerFormat)) {
    return "The next training run will remove them, if no process is reading them";
  }
  return "To remove them, run: " + with_option(source ? stage_command(*source, cache)
                                                      : rebuild_command(manifest.build, cache),
                                               "prune");
}

}  // namespace dlcache
