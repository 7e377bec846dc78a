// Which device each array of a batch goes to. Immutable.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "dlcache/loader.hpp"

namespace dlcache {

class Placement {
 public:
  /// `arrays` are the names in a batch that can move. Throws std::invalid_argument for a wrong
  /// device or name.
  Placement(const Device& device, const std::set<std::string>& arrays);
  Placement() = default;

  /// Nothing for the host.
  [[nodiscard]] std::optional<int> gpu_of(const std::string& array) const;

  [[nodiscard]] std::set<int> gpus() const;

 private:
  std::map<std::string, int> gpus_;
};

}  // namespace dlcache
