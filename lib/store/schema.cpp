#include "store/schema.hpp"

#include <algorithm>
#include <set>

#include "base/arrays.hpp"

namespace dlcache {
namespace fields {

Field image(std::string name, DType dtype, std::int64_t channels) {
  return {std::move(name), Kind::image, dtype, {kRagged, kRagged, channels}};
}

Field mask(std::string name, DType dtype) {
  return {std::move(name), Kind::mask, dtype, {kRagged, kRagged}};
}

Field dense(std::string name, DType dtype, std::int64_t channels) {
  return {std::move(name), Kind::dense, dtype, {kRagged, kRagged, channels}};
}

Field label(std::string name, bool per_instance) {
  return {std::move(name), Kind::label, DType::int64, Shape(per_instance ? 1 : 0, kRagged),
          per_instance};
}

Field target(std::string name, Shape shape) {
  return {std::move(name), Kind::target, DType::float32, std::move(shape)};
}

Field boxes(std::string name) {
  return {std::move(name), Kind::boxes, DType::float32, {kRagged, 4}, true};
}

Field keypoints(std::string name, Shape leading, bool per_instance) {
  leading.push_back(3);
  return {std::move(name), Kind::keypoints, DType::float32, std::move(leading), per_instance};
}

Field polygons(std::string name) {
  return {std::move(name), Kind::polygons, DType::float32, {kRagged, 4}};
}

Field array(std::string name, DType dtype, Shape shape, bool per_instance) {
  return {std::move(name), Kind::array, dtype, std::move(shape), per_instance};
}

Field text(std::string name) { return {std::move(name), Kind::text, DType::uint8, {kRagged}}; }

Field bytes(std::string name) { return {std::move(name), Kind::bytes, DType::uint8, {kRagged}}; }

}  // namespace fields

namespace {

constexpr int kMinTile = 16;
constexpr int kMaxTile = 4096;

/// The field that its kind's constructor would make of the parts that the kind leaves free.
Field canonical(const Field& field) {
  const Shape& shape = field.shape;
  switch (field.kind) {
    case Kind::image:
      return fields::image(field.name, field.dtype, shape.empty() ? 0 : shape.back());
    case Kind::mask:
      return fields::mask(field.name, field.dtype);
    case Kind::dense:
      return fields::dense(field.name, field.dtype, shape.empty() ? 0 : shape.back());
    case Kind::label:
      return fields::label(field.name, field.per_instance);
    case Kind::target:
      return fields::target(field.name, shape);
    case Kind::boxes:
      return fields::boxes(field.name);
    case Kind::keypoints:
      return fields::keypoints(field.name,
                               Shape(shape.begin(), shape.end() - (shape.empty() ? 0 : 1)),
                               field.per_instance);
    case Kind::polygons:
      return fields::polygons(field.name);
    case Kind::text:
      return fields::text(field.name);
    case Kind::bytes:
      return fields::bytes(field.name);
    default:
      return field;
  }
}

void walk(JsonMembers& members, Field& field, std::vector<std::optional<std::int64_t>>& shape) {
  members.required("name", field.name);
  members.required("kind", field.kind);
  members.required("dtype", field.dtype);
  members.required("shape", shape);
  members("per_instance", field.per_instance);
  members("codec", field.codec);
  if (members.reading() || field.quality) {
    members("quality", field.quality);
  }
  if (members.reading() || field.tile) {
    members("tile", field.tile);
  }
}

void check_quality(std::optional<int> quality, bool has_jpeg) {
  if (quality && !has_jpeg) {
    reject("quality applies only to the jpeg codec, because the other codecs are lossless");
  }
  check_range(quality.value_or(1), 1, kBestQuality, "quality");
}

}  // namespace

void check_name(std::string_view what, const std::string& name) {
  if (std::ranges::all_of(name, [](unsigned char byte) { return byte < 0x80; })) {
    return;
  }
  try {
    static_cast<void>(Json(name).dump());
  } catch (const Json::type_error&) {
    reject("the {} name {} is not valid UTF-8", what, quote(name));
  }
}

void check_field(const Field& field) {
  check_name("field", field.name);
  const auto require = [&](bool holds, std::string_view rule) {
    if (!holds) {
      reject("the {} field{} cannot be {} {}: {}", name_of(field.kind),
             field.name.empty() ? "" : " " + quote(field.name), name_of(field.dtype),
             describe_shape(field.shape), rule);
    }
  };
  const bool small_integer =
      field.dtype == DType::uint8 || field.dtype == DType::uint16 || field.dtype == DType::int16;
  require(field.dtype != DType::bfloat16,
          "bfloat16 cannot be stored. Store float32, and convert it when loading");
  require(field.shape.size() <= kMaxAxes, "a field can have at most eight axes");
  require(std::ranges::all_of(field.shape, [](auto length) { return length >= kRagged; }),
          "the length of an axis cannot be negative");
  Shape fixed = field.shape;
  std::erase(fixed, kRagged);
  require(checked_byte_size(field.dtype, fixed).has_value(), "a value would be too large");
  require(!field.per_instance || (!field.shape.empty() && field.shape[0] == kRagged),
          "the first axis of a per-instance field must be ragged");
  Field expected = canonical(field);
  expected.codec = field.codec;
  expected.quality = field.quality;
  expected.tile = field.tile;
  require(field == expected, "this kind of field needs a different dtype or shape");
  if (has_channels(field)) {
    const std::string noun = field.kind == Kind::image ? "images" : "dense fields";
    require(small_integer || field.dtype == DType::float32,
            noun + " must be uint8, uint16, int16 or float32");
    require(field.shape[2] >= 1 && field.shape[2] <= 65535,
            noun + " must have 1 to 65535 channels");
  } else if (field.kind == Kind::mask) {
    require(small_integer || field.dtype == DType::int32,
            "masks must be uint8, uint16, int16 or int32");
  } else if (field.kind == Kind::target) {
    require(field.shape.empty() || (field.shape.size() == 1 && field.shape[0] >= 1),
            "a target must be one number, or a vector of fixed length");
  }
  const Codec codec = field.codec.value_or(Codec::raw);
  if (!can_hold(codec, field)) {
    require(false, fmt::format("the {} codec supports only {}. Use the zstd codec for this field",
                               name_of(codec), type_of(codec).holds_only));
  }
  check_quality(field.quality, is_lossy(codec));
  if (field.tile) {
    require(is_raster(field), "only images, masks and dense fields can have tiles");
    check_range(*field.tile, kMinTile, kMaxTile, "tile");
  }
}

void check_fields(std::span<const Field> fields) {
  if (fields.empty()) {
    reject("a cache needs at least one field");
  }
  std::set<std::string> taken = {"", "index", "matrix", "instance_offsets"};
  for (const Field& field : fields) {
    check_field(field);
    if (!field.shape.empty() && field.shape[0] == kRagged) {
      taken.insert(field.name + "_offsets");
    }
  }
  for (const Field& field : fields) {
    if (field.name == "instance" || !taken.insert(field.name).second) {
      reject(
          "the field name {} is empty, repeated, or reserved for an entry of batches. Choose "
          "another name",
          quote(field.name));
    }
  }
}

std::vector<Field> with_codecs(std::vector<Field> fields, Codec codec, std::optional<int> quality) {
  const auto has_lossy = [](const Field& field) {
    return is_lossy(field.codec.value_or(Codec::raw));
  };
  check_quality(quality, is_lossy(codec) || std::ranges::any_of(fields, has_lossy));
  for (Field& field : fields) {
    const bool bulky =
        field.kind == Kind::mask || field.kind == Kind::array || field.kind == Kind::bytes;
    const Codec lossless = is_lossy(codec) || !can_hold(codec, field) ? Codec::zstd : codec;
    if (field.kind == Kind::image) {
      field.codec = field.codec.value_or(is_lossy(codec) ? codec : lossless);
    } else if (field.kind == Kind::dense) {
      const bool packs = is_lossy(codec) && can_hold(Codec::packed, field);
      field.codec = field.codec.value_or(packs ? Codec::packed : lossless);
    } else {
      field.codec = field.codec.value_or(bulky ? lossless : Codec::raw);
    }
    if (has_lossy(field) && !field.quality) {
      field.quality = quality.value_or(kDefaultQuality);
    }
    check_field(field);
  }
  return fields;
}

bool is_ragged(const Field& field) { return std::ranges::count(field.shape, kRagged) > 0; }

std::size_t find_field(std::span<const Field> fields, std::string_view name) {
  const auto found = std::ranges::find(fields, name, &Field::name);
  if (found == fields.end()) {
    std::vector<std::string> names;
    for (const Field& field : fields) {
      names.push_back(field.name);
    }
    reject("there is no field {}. The fields are {}", quote(name), quote_all(names));
  }
  return static_cast<std::size_t>(found - fields.begin());
}

Json field_to_json(Field field) {
  std::vector<std::optional<std::int64_t>> shape;
  for (const std::int64_t length : field.shape) {
    shape.push_back(length == kRagged ? std::nullopt : std::optional(length));
  }
  JsonMembers members;
  walk(members, field, shape);
  return members.written();
}

Field field_from_json(const Json& json) {
  Field field;
  std::vector<std::optional<std::int64_t>> shape;
  JsonMembers members(json, "a field");
  walk(members, field, shape);
  for (const auto& length : shape) {
    field.shape.push_back(length.value_or(kRagged));
  }
  check_field(field);
  return field;
}

}  // namespace dlcache
