#include "batch/placement.hpp"

#include <charconv>

#include "base/errors.hpp"

namespace dlcache {
namespace {

std::optional<int> parse_device(std::string_view device) {
  constexpr std::string_view kPrefix = "cuda:";
  if (device == "cpu") {
    return std::nullopt;
  }
  int index = -1;
  if (!device.starts_with(kPrefix) ||
      std::from_chars(std::to_address(device.begin() + kPrefix.size()),
                      std::to_address(device.end()), index)
              .ptr != std::to_address(device.end()) ||
      index < 0) {
    reject(R"(a device must be "cpu" or "cuda:N", not {})", quote(device));
  }
  return index;
}

}  // namespace

Placement::Placement(const Device& device, const std::set<std::string>& arrays) {
  const auto place = [&](const std::string& array, std::string_view where) {
    if (!arrays.contains(array)) {
      reject(
          "the `device` dict has the key {}, which is not a numeric array of the batch. The "
          "numeric arrays are {}",
          quote(array), quote_all(arrays));
    }
    if (const auto gpu = parse_device(where)) {
      gpus_[array] = *gpu;
    }
  };
  if (const auto* all = std::get_if<std::string>(&device)) {
    for (const std::string& array : arrays) {
      place(array, *all);
    }
    return;
  }
  for (const auto& [array, where] : std::get<1>(device)) {
    place(array, where);
  }
}

std::optional<int> Placement::gpu_of(const std::string& array) const {
  const auto found = gpus_.find(array);
  return found == gpus_.end() ? std::nullopt : std::optional(found->second);
}

std::set<int> Placement::gpus() const {
  std::set<int> all;
  for (const auto& [array, gpu] : gpus_) {
    all.insert(gpu);
  }
  return all;
}

}  // namespace dlcache
