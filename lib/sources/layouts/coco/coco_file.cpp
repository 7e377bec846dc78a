#include "sources/layouts/coco/coco_file.hpp"

#include "sources/escape.hpp"
#include "sources/json_entries.hpp"
#include "sources/layouts/coco/run_lengths.hpp"
#include "sources/spelling.hpp"
#include "sources/text.hpp"

namespace dlcache {
namespace {

/// Null if it is absent.
[[noreturn]] void fail_value(const Json& value, std::string_view name, std::string_view expected) {
  if (value.is_null()) {
    fail("`{}` is missing, or contains a null", name);
  }
  const bool finite = !value.is_number_float() || std::isfinite(value.get<double>());
  fail("`{}` must contain {}, not {}", name, expected,
       finite ? printable(dump_json(value).substr(0, 60)) : "NaN or Infinity");
}

/// Some tools write numbers in quotes.
double number(const Json& value, std::string_view name) {
  std::optional<double> read;
  if (value.is_string()) {
    read = to_number(value.get_ref<const std::string&>());
  } else if (value.is_number()) {
    read = value.get<double>();
  }
  if (!read || std::isnan(*read) || std::abs(*read) >= 1e15) {
    fail_value(value, name, "a number");
  }
  return *read;
}

template <typename T>
T integer(const Json& value, std::string_view name, T least = 0) {
  const double read = number(value, name);
  const auto whole = static_cast<std::int64_t>(read);
  if (static_cast<double>(whole) != read || !std::in_range<T>(whole) ||
      std::cmp_less(whole, least)) {
    fail_value(value, name, "a whole number within the allowed range");
  }
  return static_cast<T>(whole);
}

std::int64_t category_id(const Json& entry, const char* name) {
  return integer<std::int64_t>(member(entry, name), name, INT64_MIN);
}

std::string text(const Json& value, std::string_view name) {
  if (!value.is_string() && !value.is_number()) {
    fail_value(value, name, "text or a number");
  }
  if (value.is_number_float() && value == std::floor(number(value, name))) {
    return std::to_string(value.get<std::int64_t>());
  }
  return value.is_string() ? value.get<std::string>() : value.dump();
}

/// Null counts as an empty list.
const Json& list(const Json& value, std::string_view name, std::size_t group = 1) {
  if (!value.is_null() && !value.is_array()) {
    fail_value(value, name, "a list");
  }
  if (value.size() % group != 0) {
    fail("`{}` has {}, but its length must be a multiple of {}", name,
         counted(value.size(), "number"), group);
  }
  return value;  // NOLINT(bugprone-return-const-ref-from-parameter): always part of an entry.
}

Position point_at(const Json& numbers, std::size_t at, std::string_view name) {
  return {static_cast<float>(number(numbers[at], name)),
          static_cast<float>(number(numbers[at + 1], name))};
}

void read_box(const Json& box, const Json& area, CocoAnnotation& annotation) {
  if (list(box, "bbox").empty()) {
    return;
  }
  if (box.size() != 4) {
    fail_value(box, "bbox", "x, y, width and height");
  }
  const Position low = point_at(box, 0, "bbox");
  const Position size = point_at(box, 2, "bbox");
  if (size.x < 0 || size.y < 0) {
    fail("`bbox` has a negative width or height");
  }
  annotation.instance.box = {low, {low.x + size.x, low.y + size.y}};
  annotation.has_box = annotation.instance.box != BoxCorners();
  const float between = (size.x - low.x) * (size.y - low.y);
  annotation.area_fits_corners =
      area.is_number() && std::abs(area.get<double>() - between) < between / 1000;
}

void read_ring(const Json& numbers, CocoAnnotation& annotation) {
  if (list(numbers, "segmentation", 2).size() < 6) {
    annotation.short_polygons += numbers.empty() ? 0 : 1;
    return;
  }
  Ring& ring = annotation.instance.rings.emplace_back();
  ring.reserve(numbers.size() / 2);
  for (std::size_t at = 0; at < numbers.size(); at += 2) {
    ring.push_back(point_at(numbers, at, "segmentation"));
  }
}

void read_runs(const Json& mask, CocoAnnotation& annotation) {
  const Json& size = list(member(mask, "size"), "size");
  if (size.size() != 2) {
    fail_value(size, "size", "a height and a width");
  }
  annotation.runs_size = {integer(size[1], "size", 1), integer(size[0], "size", 1)};
  const Json& counts = member(mask, "counts");
  if (counts.is_string()) {
    annotation.runs = decode_run_lengths(counts.get_ref<const std::string&>());
    return;
  }
  for (const Json& count : list(counts, "counts")) {
    annotation.runs.push_back(integer<std::uint32_t>(count, "counts"));
  }
}

void read_segmentation(const Json& shape, CocoAnnotation& annotation) {
  if (shape.empty()) {
    return;
  }
  if (shape.is_object()) {
    read_runs(shape, annotation);
  } else if (list(shape, "segmentation")[0].is_number()) {
    read_ring(shape, annotation);
  } else {
    for (const Json& ring : shape) {
      read_ring(ring, annotation);
    }
  }
}

void read_keypoints(const Json& numbers, Instance& instance) {
  if (list(numbers, "keypoints", 3).size() > 3 * kMaxKeypoints) {
    fail("it has more than {} keypoints", kMaxKeypoints);
  }
  instance.keypoints.reserve(numbers.size() / 3);
  for (std::size_t at = 0; at < numbers.size(); at += 3) {
    const auto visibility = static_cast<float>(number(numbers[at + 2], "keypoints"));
    if (visibility < 0 || visibility > 2) {
      fail("a keypoint's visibility is {}, but it must be 0, 1 or 2", visibility);
    }
    instance.keypoints.push_back(
        {visibility > 0 ? point_at(numbers, at, "keypoints") : Position(), visibility});
  }
}

/// The path in a URL, without its query. Label Studio has a local file's path after "?d=".
std::string path_in_url(std::string_view url) {
  const std::size_t local = url.find("?d=");
  url = local != std::string_view::npos ? url.substr(local + 3) : url.substr(0, url.find('?'));
  if (const std::size_t scheme = url.find("://"); scheme != std::string_view::npos) {
    url.remove_prefix(url.find('/', scheme + 3) + 1);
  }
  std::string path;
  for (std::size_t at = 0; at < url.size(); ++at) {
    const auto code = url[at] == '%' && at + 2 < url.size()
                          ? parse_number<std::uint8_t>(url.substr(at + 1, 2), 16)
                          : std::nullopt;
    path += code ? static_cast<char>(*code) : url[at];
    at += code ? 2U : 0U;
  }
  return path;
}

/// LVIS names an image by its URL, whose folder is that of COCO's own split.
std::string image_name(const Json& entry) {
  const bool by_url = member(entry, "coco_url").is_string() &&
                      (member(entry, "file_name").is_null() || entry.contains("neg_category_ids"));
  const char* key = by_url ? "coco_url" : "file_name";
  const std::string name(trimmed(text(member(entry, key), key)));
  return name.find("://") != std::string::npos || name.find("/?d=") != std::string::npos
             ? path_in_url(name)
             : name;
}

/// Zero if it is unknown, which tools write as null, "", 0 or -1.
int image_side(const Json& entry, const char* name) {
  const Json& side = member(entry, name);
  const bool blank = side.is_null() || (side.is_string() && text(side, name).empty());
  return blank || number(side, name) <= 0 ? 0 : integer<int>(side, name);
}

class CocoReader {
 public:
  void add(const std::string& section, std::int64_t place, const Json& entry) {
    if (section == "images") {
      add_image(entry);
    } else if (section == "categories") {
      add_category(entry);
    } else if (section == "annotations") {
      CocoImage& image = file.images[text(member(entry, "image_id"), "image_id")];
      if (!entry.contains("segments_info")) {
        add_annotation(entry, place, image);
      }
      for (const Json& segment : list(member(entry, "segments_info"), "segments_info")) {
        add_annotation(segment, place, image);
      }
    }
  }

  CocoFile file;

 private:
  void add_image(const Json& entry) {
    const std::string id = text(member(entry, "id"), "id");
    CocoImage& image = file.images[id];
    if (!image.name.empty() && image.name != image_name(entry)) {
      fail("an earlier image also has the id {}", excerpt(id));
    }
    image.name = image_name(entry);
    checked_name(image.name);  // It keeps its own spelling, which may be the file's.
    image.size = {image_side(entry, "width"), image_side(entry, "height")};
  }

  void add_category(const Json& entry) {
    CocoCategory category{checked_name(text(member(entry, "name"), "name")), {}};
    for (const Json& name : list(member(entry, "keypoints"), "keypoints")) {
      category.keypoints.push_back(composed(text(name, "keypoints")));
    }
    if (category.keypoints.size() > kMaxKeypoints) {
      fail("it has more than {} keypoints", kMaxKeypoints);
    }
    const std::int64_t id = category_id(entry, "id");
    if (file.categories.try_emplace(id, category).first->second != category) {
      fail("another category also has the id {}", id);
    }
  }

  void add_annotation(const Json& entry, std::int64_t place, CocoImage& image) {
    ++file.annotations;
    CocoAnnotation annotation;
    Instance& instance = annotation.instance;
    const Json& id = member(entry, "id");
    instance.origin =
        id.is_null() ? fmt::format("number {}", place) : "id " + printable(dump_json(id));
    try {
      if (image.annotations.size() == kMaxInstances) {
        fail("an image can have at most {} instances", kMaxInstances);
      }
      instance.category = category_id(entry, "category_id");
      const Json& crowd = member(entry, "iscrowd");
      instance.tag =
          crowd.is_null() || crowd == false || (crowd != true && number(crowd, "iscrowd") == 0) ? 0
                                                                                                : 1;
      read_box(member(entry, "bbox"), member(entry, "area"), annotation);
      read_segmentation(member(entry, "segmentation"), annotation);
      read_keypoints(member(entry, "keypoints"), instance);
      if (member(entry, "bbox").empty() && member(entry, "segmentation").empty() &&
          instance.keypoints.empty()) {
        fail("it has no `bbox`, `segmentation` or `keypoints`");
      }
      image.annotations.push_back(std::move(annotation));
    } catch (const Error& error) {
      if (image.problem.empty()) {
        image.problem = fmt::format("{}: {}", instance.origin, error.what());
      }
    }
  }
};

}  // namespace

CocoFile read_coco_file(const Path& path, const Heartbeat& heartbeat) {
  CocoReader reader;
  read_json_entries(path, [&](const std::string& section, std::int64_t place, const Json& entry) {
    heartbeat();
    try {
      reader.add(section, place, entry);
    } catch (const Error& error) {
      fail("{}, entry {} of `{}`: {}", quote(path.native()), place, section, error.what());
    }
  });
  return std::move(reader.file);
}

}  // namespace dlcache
