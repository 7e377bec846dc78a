// Says which device each array of a batch goes to. It is immutable, so any thread may use it.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "dlcache/loader.hpp"

namespace dlcache {

class Placement {
 public:
  /// `arrays` names the arrays of a batch that can go to a GPU. Throws std::invalid_argument if
  /// `device` is malformed, or names any other array.
  Placement(const Device& device, const std::set<std::string>& arrays);
  Placement() = default;

  /// Returns the number of the array's GPU, or nothing if the array stays on the host.
  [[nodiscard]] std::optional<int> gpu_of(const std::string& array) const;

  [[nodiscard]] std::set<int> gpus() const;

 private:
  std::map<std::string, int> gpus_;
};

}  // namespace dlcache
