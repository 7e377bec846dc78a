#include "sources/source_fields.hpp"

#include <algorithm>

namespace dlcache {

void SourceFields::declare(Field field, From from) {
  const auto after = std::ranges::upper_bound(all_, from, {}, &SourceField::from);
  if (from != From::values && has(from)) {
    (after - 1)->field = std::move(field);
  } else {
    all_.insert(after, {std::move(field), from});
  }
}

void SourceFields::add_instances() {
  if (!has_instances()) {
    declare(fields::boxes("boxes"), From::boxes);
    declare(fields::label("categories", true), From::categories);
  }
}

void SourceFields::add_keypoints(std::int64_t count) {
  if (count > keypoints()) {
    declare(fields::keypoints("keypoints", {kRagged, count}), From::keypoints);
  }
}

void SourceFields::add_unique_keypoints(std::int64_t count) {
  if (count > 0) {
    declare(fields::keypoints("unique_keypoints", {count}, false), From::unique_keypoints);
  }
}

const Field* SourceFields::find(From from) const {
  const auto found = std::ranges::find(all_, from, &SourceField::from);
  return found == all_.end() ? nullptr : &found->field;
}

std::int64_t SourceFields::keypoints() const {
  const Field* field = find(From::keypoints);
  return field != nullptr ? field->shape[1] : 0;
}

std::vector<Field> SourceFields::record_fields() const {
  std::vector<Field> list;
  std::ranges::transform(records, std::back_inserter(list), &RecordField::field);
  if (has_original_size) {
    list.push_back(fields::array("original_size", DType::int64, {2}));
  }
  return list;
}

MaskCoding SourceFields::mask_coding() const {
  const Field* mask = find(From::mask);
  return {mask != nullptr ? mask->dtype : DType::uint8, &mask_colors, mask_threshold, mask_white};
}

}  // namespace dlcache
