#include "sources/settings.hpp"

#include <yaml-cpp/depthguard.h>
#include <yaml-cpp/yaml.h>

#include <utility>

#include "base/errors.hpp"
#include "sources/escape.hpp"
#include "sources/paths.hpp"
#include "sources/text.hpp"
#include "sources/text_order.hpp"

namespace dlcache {
namespace {

constexpr std::uint64_t kMaxFileBytes = 1'000'000;
constexpr std::size_t kMaxKeyBytes = 256;

/// What an editor does not show.
std::string_view invisible_fault(std::string_view lines) {
  if (lines.find("\n\t") != std::string_view::npos) {
    return ". Some lines are indented with tabs, where YAML needs spaces";
  }
  return lines.find("\u00a0") != std::string_view::npos
             ? ". It contains no-break spaces, which YAML does not treat as spaces"
             : "";
}

}  // namespace

bool is_yaml(const Path& file) {
  return extension_of(file) == ".yaml" || extension_of(file) == ".yml";
}

YAML::Node load_yaml(const Path& path) {
  // Line ends become LF, since yaml-cpp takes no lone CR for one.
  const std::string text = read_text(path, kMaxFileBytes);
  std::string lines;
  for (std::string_view rest = text; !rest.empty();) {
    const std::string_view line = take_line(rest);
    lines.append(line.substr(0, line.find_first_of("\r\n"))).push_back('\n');
  }
  try {
    return YAML::Load(lines);
  } catch (const YAML::DeepRecursion& error) {
    fail_at(path, error.mark.line + 1, "it is nested too deeply");
  } catch (const YAML::Exception& error) {
    fail_at(
        path, error.mark.line + 1,
        fmt::format("it is not valid YAML: {}{}", printable(error.msg), invisible_fault(lines)));
  }
}

Settings::Settings(Path path) : path_(std::move(path)) {
  const YAML::Node root = load_yaml(path_);
  if (!root.IsMap()) {
    fail("{} has no entries of the form `key: value`", quote(path_.native()));
  }
  for (const auto& entry : root) {
    const std::string key = lower_case(entry.first.Scalar().substr(0, kMaxKeyBytes));
    const int line = entry.first.Mark().line + 1;
    if (key == "<<") {
      fail_at(path_, line, "YAML merge keys (<<) are not supported. Write the entries out in full");
    }
    entries_.erase(key);  // The last one counts, as in PyYAML.
    if (!entry.second.IsNull() && !(entry.second.IsScalar() && entry.second.Scalar().empty())) {
      entries_[key] = {std::make_shared<YAML::Node>(entry.second), line};
    }
  }
}

void Settings::refuse(const std::string& key, std::string_view problem) const {
  if (has(key)) {
    fail_at(path_, entries_.at(key).line, fmt::format("`{}` {}", key, problem));
  }
  fail("{}: `{}` {}", quote(path_.native()), key, problem);
}

std::vector<YAML::Node> Settings::in_order(const std::string& key, const YAML::Node& node) const {
  if (!node.IsMap()) {
    return node.IsSequence() ? std::vector<YAML::Node>(node.begin(), node.end())
                             : std::vector<YAML::Node>(1, node);
  }
  // Assigning to a node would change the document, so they are only ever copied.
  std::map<std::int64_t, YAML::Node> numbered;
  for (const auto& entry : node) {
    const auto index = to_integer(std::string_view(entry.first.Scalar()).substr(0, kMaxKeyBytes));
    if (!index || *index < 0 || std::cmp_greater_equal(*index, node.size()) ||
        !numbered.emplace(*index, entry.second).second) {
      fail_at(path_, entry.first.Mark().line + 1,
              fmt::format(
                  "the keys of `{}` must be the numbers 0 to {}, each used once, but one key is {}",
                  key, node.size() - 1, excerpt(entry.first.Scalar())));
    }
  }
  std::vector<YAML::Node> values;
  values.reserve(numbered.size());
  for (const auto& [index, value] : numbered) {
    values.push_back(value);
  }
  return values;
}

std::vector<std::string> Settings::texts_of(const std::string& key,
                                            const std::vector<YAML::Node>& nodes) const {
  std::vector<std::string> texts;
  std::uint64_t bytes = 0;
  for (const YAML::Node& node : nodes) {
    if (!node.IsScalar()) {
      refuse(key, "has an item that is empty, or that is itself a list or a mapping");
    }
    bytes += node.Scalar().size();
    if (bytes > kMaxFileBytes) {
      refuse(key, "expands beyond the limit of " + human_bytes(kMaxFileBytes));
    }
    texts.push_back(node.Scalar());
  }
  return texts;
}

std::vector<std::string> Settings::checked(const std::string& key,
                                           std::vector<std::string> names) const {
  try {
    std::ranges::transform(names, names.begin(), checked_name);
  } catch (const Error& error) {
    refuse(key, fmt::format("cannot be read: {}", error.what()));
  }
  return names;
}

std::string Settings::text(const std::string& key) const {
  if (has(key) && !entries_.at(key).value->IsScalar()) {
    refuse(key, "must be a single value");
  }
  return has(key) ? entries_.at(key).value->Scalar() : "";
}

std::vector<std::string> Settings::texts(const std::string& key) const {
  return has(key) ? texts_of(key, in_order(key, *entries_.at(key).value))
                  : std::vector<std::string>();
}

std::vector<std::string> Settings::names(const std::string& key) const {
  if (has(key) && entries_.at(key).value->IsScalar()) {
    refuse(key, "must be a list, such as [first, second]");
  }
  return checked(key, texts(key));
}

std::vector<std::int64_t> Settings::integers(const std::string& key) const {
  std::vector<std::int64_t> values;
  for (const std::string& text : texts(key)) {
    const auto value = to_integer(text);
    if (!value) {
      refuse(key, fmt::format("contains {} where a whole number is expected", excerpt(text)));
    }
    values.push_back(*value);
  }
  return values;
}

std::vector<std::string> Settings::keys(const std::string& key) const {
  std::vector<YAML::Node> nodes;
  if (has(key) && entries_.at(key).value->IsMap()) {
    for (const auto& entry : *entries_.at(key).value) {
      nodes.push_back(entry.first);
    }
  }
  return texts_of(key, nodes);
}

std::vector<std::string> Settings::shared_names(const std::string& key) const {
  if (!has(key) || !entries_.at(key).value->IsMap()) {
    return names(key);
  }
  std::vector<std::string> shared;
  std::uint64_t bytes = 0;
  for (const auto& entry : *entries_.at(key).value) {
    auto list = texts_of(key, in_order(key, entry.second));
    for (const std::string& name : list) {
      bytes += name.size() + 1;
    }
    if (bytes > kMaxFileBytes) {
      refuse(key, "expands beyond the limit of " + human_bytes(kMaxFileBytes));
    }
    if (!shared.empty() && list != shared) {
      return {};
    }
    shared = std::move(list);
  }
  return checked(key, std::move(shared));
}

}  // namespace dlcache
