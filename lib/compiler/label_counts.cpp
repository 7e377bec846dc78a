#include "compiler/label_counts.hpp"

#include "sources/escape.hpp"

namespace dlcache {

void LabelCounts::add(const CompiledImage& image) {
  if (image.item.label >= 0) {
    ++classes_.at(static_cast<std::size_t>(image.item.label));
  }
  for (const std::int64_t category : image.categories) {
    ++classes_.at(static_cast<std::size_t>(category));
  }
  instances_ += std::ssize(image.categories);
  backgrounds_ += image.categories.empty() ? 1 : 0;
  for (const int value : image.mask_values) {
    ++mask_values_[value];
    if (value >= 0 && std::cmp_less(value, classes_.size())) {
      ++classes_[static_cast<std::size_t>(value)];
    }
  }
  for (const auto& [change, count] : image.changes) {
    changes_.try_emplace(change, Changed{0, image.item.key}).first->second.count += count;
  }
}

void LabelCounts::record(Json& build) const {
  Json& counts = build["counts"] = {{"classes", classes_}};
  if (summary_->fields.has_instances()) {
    counts["instances"] = instances_;
    counts["backgrounds"] = backgrounds_;
  }
  if (summary_->fields.has_mask()) {
    counts["mask_values"] = mask_values_;
  }
  Json& changes = build["changes"] = Json::object();
  for (const auto& [change, changed] : changes_) {
    changes[name_of(change)] = {{"count", changed.count}, {"first", as_utf8(changed.first_key)}};
  }
}

void add_label_counts(Json& build, const Json& later) {
  const auto add = [](Json& sum, const Json& count) {
    sum = sum.get<std::int64_t>() + count.get<std::int64_t>();
  };
  for (const auto& entry : later.at("counts").items()) {
    Json& sum = build.at("counts").at(entry.key());
    if (entry.key() == "mask_values") {
      auto masks = sum.get<std::map<int, std::int64_t>>();
      for (const auto& [value, count] : entry.value().get<std::map<int, std::int64_t>>()) {
        masks[value] += count;
      }
      sum = masks;
    } else if (sum.is_array()) {
      for (std::size_t i = 0; i < sum.size(); ++i) {
        add(sum[i], entry.value().at(i));
      }
    } else {
      add(sum, entry.value());
    }
  }
  for (const auto& change : later.at("changes").items()) {
    if (const auto [sum, added] = build.at("changes").emplace(change.key(), change.value());
        !added) {
      add(sum->at("count"), change.value().at("count"));
    }
  }
}

}  // namespace dlcache
