// Checks fields, and converts them to and from JSON.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "base/json.hpp"
#include "codec/codec.hpp"
#include "dlcache/field.hpp"

namespace dlcache {

template <>
struct Names<Kind> {
  static constexpr std::array kAll = {"image", "mask", "label", "boxes",  "keypoints", "polygons",
                                      "array", "text", "bytes", "target", "dense"};
};

/// Throws std::invalid_argument unless `name` is UTF-8, which is all that a manifest can hold.
void check_name(std::string_view what, const std::string& name);

/// Throws std::invalid_argument unless the dtype and shape suit the kind.
void check_field(const Field& field);

/// Checks each field, and that no name is repeated or reserved for an array that batches add.
void check_fields(std::span<const Field> fields);

/// Gives every field a codec, and a quality where that is jpeg, as `WriterOptions` describes.
/// Throws std::invalid_argument if a field cannot take them, or none has a use for the quality.
std::vector<Field> with_codecs(std::vector<Field> fields, Codec codec,
                               std::optional<int> quality = std::nullopt);

bool is_ragged(const Field& field);

/// Returns whether the field has a value for each pixel.
inline bool is_raster(const Field& field) {
  return field.kind == Kind::image || field.kind == Kind::mask || field.kind == Kind::dense;
}

/// Returns whether the field is stored as H×W×C, and batched as B×C×H×W.
inline bool has_channels(const Field& field) {
  return field.kind == Kind::image || field.kind == Kind::dense;
}

/// Returns the field's index. Throws std::invalid_argument, listing the fields, if there is none.
std::size_t find_field(std::span<const Field> fields, std::string_view name);

Json field_to_json(Field field);
Field field_from_json(const Json& json);

}  // namespace dlcache
