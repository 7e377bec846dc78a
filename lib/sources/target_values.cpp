#include "sources/target_values.hpp"

#include <cstring>

namespace dlcache {
namespace {

std::size_t length_of(const Field& field) {
  return field.shape.empty() ? 1 : static_cast<std::size_t>(field.shape[0]);
}

}  // namespace

std::string pack_target(const Field& field, float fill, std::span<const TargetEntry> entries) {
  const std::size_t stored = length_of(field) * sizeof(float);
  std::string packed(std::min(stored, sizeof(fill) + entries.size_bytes()), '\0');
  if (packed.size() < stored) {
    std::memcpy(packed.data(), &fill, sizeof(fill));
    for (std::size_t at = sizeof(fill); const TargetEntry& entry : entries) {
      std::memcpy(&packed[at], &entry, sizeof(entry));
      at += sizeof(entry);
    }
    return packed;
  }
  std::vector<float> values(length_of(field), fill);
  for (const auto [index, value] : entries) {
    values.at(index) = value;
  }
  std::memcpy(packed.data(), values.data(), stored);
  return packed;
}

std::vector<float> unpack_target(const Field& field, std::string_view packed) {
  float fill = 0;
  std::memcpy(&fill, packed.data(), sizeof(fill));
  std::vector<float> values(length_of(field), fill);
  if (packed.size() == values.size() * sizeof(float)) {
    std::memcpy(values.data(), packed.data(), packed.size());
    return values;
  }
  for (std::size_t at = sizeof(fill); at < packed.size(); at += sizeof(TargetEntry)) {
    TargetEntry entry;
    std::memcpy(&entry, &packed[at], sizeof(entry));
    values.at(entry.index) = entry.value;
  }
  return values;
}

}  // namespace dlcache
