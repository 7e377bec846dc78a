// Settings holds the top-level entries of a YAML file. It runs nothing, and expands aliases only up
// to the limit on the file's size. Every failure throws Error with the file and the line.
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

/// Looks only at the file's extension.
bool is_yaml(const Path& file);

/// Parses a file of limited size and depth. A caller that follows aliases must limit their growth.
YAML::Node load_yaml(const Path& path);

class Settings {
 public:
  explicit Settings(Path path);

  [[nodiscard]] const Path& path() const { return path_; }

  /// `key` must be in lower case, and matches any case. An entry without a value counts as absent.
  [[nodiscard]] bool has(const std::string& key) const { return entries_.contains(key); }

  /// Returns the entry's single value, or an empty string if it is absent.
  [[nodiscard]] std::string text(const std::string& key) const;

  /// Returns the values of a list, of a map whose keys are 0, 1, ..., or a single value.
  [[nodiscard]] std::vector<std::string> texts(const std::string& key) const;

  /// Like `texts`, but refuses a single value, and passes each name through `checked_name`.
  [[nodiscard]] std::vector<std::string> names(const std::string& key) const;
  [[nodiscard]] std::vector<std::int64_t> integers(const std::string& key) const;

  /// Returns the keys of the entry, if it is a map.
  [[nodiscard]] std::vector<std::string> keys(const std::string& key) const;

  /// Like `names`, but for a map returns the list that all its values are, or none if they differ.
  [[nodiscard]] std::vector<std::string> shared_names(const std::string& key) const;

  /// Throws an Error whose message has `key` followed by `problem`.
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
