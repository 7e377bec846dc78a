#include "dataset/joined_cache.hpp"

#include <algorithm>

#include "base/arrays.hpp"
#include "dataset/joined_classes.hpp"
#include "store/schema.hpp"

namespace dlcache {
namespace {

using Manifests = std::span<const Manifest* const>;

/// An entry of the metadata that says what the positions within a kind of field mean.
struct PositionNames {
  const char* entry;
  Kind kind;
  /// Whether a cache without the entry differs from one with it, and is not just silent.
  bool is_needed = false;
};

constexpr std::array<PositionNames, 5> kPositionNames = {{
    {"keypoint_names", Kind::keypoints},
    {"flip_index", Kind::keypoints},
    {"unique_keypoint_names", Kind::keypoints},
    {"unique_flip_index", Kind::keypoints, true},
    {"label_names", Kind::target},
}};

bool has_field(const Manifest& manifest, const std::string& name) {
  return std::ranges::count(manifest.fields, name, &Field::name) > 0;
}

/// Returns the given names, or else those of all fields, once it has checked that no part lacks
/// one.
std::vector<std::string> choose_joined_fields(Manifests parts, const ConcatOptions& options) {
  std::vector<std::string> all;
  std::vector<std::string> shared;
  for (const Manifest* part : parts) {
    for (const Field& field : part->fields) {
      if (std::ranges::count(all, field.name) > 0) {
        continue;
      }
      all.push_back(field.name);
      if (std::ranges::all_of(parts,
                              [&](const Manifest* m) { return has_field(*m, field.name); })) {
        shared.push_back(field.name);
      }
    }
  }
  std::vector<std::string> names = options.fields.value_or(all);
  if (names.empty() || std::set(names.begin(), names.end()).size() < names.size()) {
    reject("fields must name at least one field, and must not name a field twice");
  }
  for (const std::string& name : names) {
    for (std::size_t i = 0; i < parts.size(); ++i) {
      if (!has_field(*parts[i], name)) {
        reject(
            "datasets[{}] has no field {}. {}", i, quote(name),
            shared.empty()
                ? "The datasets have no fields in common"
                : fmt::format(
                      "To keep the fields that all the datasets have, use concat(..., fields=[{}])",
                      quote_all(shared, shared.size())));
      }
    }
  }
  return names;
}

std::string describe_type(const Field& field) {
  return fmt::format("{} of {} {}{}", name_of(field.kind), name_of(field.dtype),
                     describe_shape(field.shape), field.per_instance ? " for each instance" : "");
}

/// The result has the first codec that is not raw, so nothing takes its values to be read in place.
Field join_field(Manifests parts, const std::string& name, const JoinedClasses& classes) {
  const auto field_of = [&](std::size_t part) {
    Field field = parts[part]->fields[find_field(parts[part]->fields, name)];
    if (field.kind == Kind::target && classes.renumbered().contains(name)) {
      field.shape = {std::ssize(classes.names())};
    }
    return field;
  };
  Field joined = field_of(0);
  for (std::size_t i = 1; i < parts.size(); ++i) {
    const Field own = field_of(i);
    if (std::tie(own.kind, own.dtype, own.shape, own.per_instance) !=
        std::tie(joined.kind, joined.dtype, joined.shape, joined.per_instance)) {
      reject(
          "field {} is {} in datasets[0], but {} in datasets[{}]. Build the caches with the same "
          "options, or exclude the field with concat(..., fields=[...])",
          quote(name), describe_type(joined), describe_type(own), i);
    }
    if (joined.codec == Codec::raw && own.codec != Codec::raw) {
      joined = own;
    }
  }
  return joined;
}

void check_position_names(Manifests parts, const std::vector<Field>& fields) {
  for (const auto& [entry, kind, is_needed] : kPositionNames) {
    const auto field = std::ranges::find(fields, kind, &Field::kind);
    std::optional<std::size_t> first;
    for (std::size_t i = 0; field != fields.end() && i < parts.size(); ++i) {
      const Json own = parts[i]->metadata.value(entry, Json());
      if (own.is_null() && !is_needed) {
        continue;
      }
      first = first.value_or(i);
      if (own != parts[*first]->metadata.value(entry, Json())) {
        reject(
            "datasets[{}] and datasets[{}] have different {} in their metadata, so the values of "
            "field {} mean different things. Build the caches with the same {}, or exclude the "
            "field with concat(..., fields=[...])",
            *first, i, entry, quote(field->name), entry);
      }
    }
  }
}

/// Returns the entries that are the same in all parts.
Json join_metadata(Manifests parts, const std::vector<std::string>& classes) {
  Json joined = parts[0]->metadata;
  for (const Manifest* part : parts) {
    for (auto entry = joined.begin(); entry != joined.end();) {
      const auto own = part->metadata.find(entry.key());
      const bool is_same = own != part->metadata.end() && *own == *entry;
      entry = is_same ? std::next(entry) : joined.erase(entry);
    }
    if (part->classes != classes) {
      joined.erase("category_ids");  // It has an entry for each class.
    }
  }
  return joined;
}

/// Returns the single caches behind one that may be joined already, with the joined fields.
std::vector<CachePart> parts_behind(const std::shared_ptr<const Cache>& cache, std::size_t number,
                                    std::span<const std::string> names,
                                    const JoinedClasses& classes) {
  const std::vector<Field>& fields = cache->manifest().fields;
  std::vector<CachePart::JoinedField> own;
  for (const std::string& name : names) {
    const std::size_t field = find_field(fields, name);
    own.push_back({field, classes.renumbering(number, fields[field])});
  }
  if (cache->parts().empty()) {
    return {{cache, std::move(own)}};
  }
  std::vector<CachePart> parts;
  for (const CachePart& inner : cache->parts()) {
    parts.push_back({inner.cache, {}});
    for (const auto& [field, outer] : own) {
      auto& renumbering = parts.back().fields.emplace_back(inner.fields[field]).renumbering;
      if (outer) {
        renumbering =
            renumbering ? std::make_shared<const Renumbering>(renumbering->then(*outer)) : outer;
      }
    }
  }
  return parts;
}

}  // namespace

std::shared_ptr<const Cache> join_caches(std::span<const std::shared_ptr<const Cache>> caches,
                                         const ConcatOptions& options) {
  std::vector<const Manifest*> manifests;
  for (const auto& cache : caches) {
    manifests.push_back(&cache->manifest());
  }
  const std::vector<std::string> names = choose_joined_fields(manifests, options);
  const JoinedClasses classes(manifests, names, options);
  Manifest joined;
  joined.classes = classes.names();
  for (const std::string& name : names) {
    joined.fields.push_back(join_field(manifests, name, classes));
  }
  check_position_names(manifests, joined.fields);
  joined.metadata = join_metadata(manifests, joined.classes);

  // Saved states hold the digest of this, so it must stay the same in all releases.
  Json contents = Json::array({names, joined.classes, classes.renumbered()});
  std::vector<CachePart> parts;
  for (std::size_t i = 0; const Manifest* own : manifests) {
    contents.push_back(own->id);
    joined.shards.insert(joined.shards.end(), own->shards.begin(), own->shards.end());
    for (const auto& [name, split] : own->splits) {
      joined.splits[name].samples += split.samples;
    }
    std::ranges::move(parts_behind(caches[i], i, names, classes), std::back_inserter(parts));
    ++i;
  }
  joined.id = digest(bytes_of(dump_json(contents)));
  return std::make_shared<const Cache>(std::move(joined), std::move(parts));
}

}  // namespace dlcache
