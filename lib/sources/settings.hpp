// The top-level entries of a YAML file. Nothing in it is run, and aliases are not expanded beyond
// the file's own size limit. Every failure throws Error with the file and the line.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/file.hpp"

namespace YAML {
class Node;
}

namespace dlcache {

/// By its extension.
bool is_yaml(const Path& file);

/// Limits the size and the nesting. Whoever follows aliases must limit what they expand to.
YAML::Node load_yaml(const Path& path);

class Settings {
 public:
  explicit Settings(Path path);

  [[nodiscard]] const Path& path() const { return path_; }

  /// Keys are given in lower case, and match in any. An entry without a value counts as absent.
  [[nodiscard]] bool has(const std::string& key) const { return entries_.contains(key); }

  /// Empty if it is absent.
  [[nodiscard]] std::string text(const std::string& key) const;

  /// A list, a single value, or a map whose keys are 0, 1, ...
  [[nodiscard]] std::vector<std::string> texts(const std::string& key) const;

  /// As `texts`, and each passes `checked_name`.
  [[nodiscard]] std::vector<std::string> names(const std::string& key) const;
  [[nodiscard]] std::vector<std::int64_t> integers(const std::string& key) const;

  /// A map's keys.
  [[nodiscard]] std::vector<std::string> keys(const std::string& key) const;

  /// A list, or the list that all of a map's values are. Empty if they differ.
  [[nodiscard]] std::vector<std::string> shared_names(const std::string& key) const;

  /// Throws Error: `key`, and then `problem`.
  [[noreturn]] void refuse(const std::string& key, std::string_view problem) const;

 private:
  struct Entry {
    std::shared_ptr<YAML::Node> value;
    int line = 0;
  };

  [[nodiscard]] std::vector<std::string> texts_of(const std::string& key,
                                                  const std::vector<YAML::Node>& nodes) const;
  [[nodiscard]] std::vector<YAML::Node> in_order(const std::string& key,
                                                 const YAML::Node& node) const;
  [[nodiscard]] std::vector<std::string> checked(const std::string& key,
                                                 std::vector<std::string> names) const;

  Path path_;
  std::map<std::string, Entry> entries_;
};

}  // namespace dlcache
