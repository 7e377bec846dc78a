#include "transforms/bind_context.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "base/pixel_types.hpp"
#include "store/schema.hpp"

namespace dlcache {
namespace {

constexpr std::int64_t kMaxSamplesInOne = 64;

/// Returns the padding of a dense field, which is the value that usually marks a hole.
std::vector<float> holes_of(const Field& dense) {
  const float hole = is_floating(dense.dtype) ? std::numeric_limits<float>::quiet_NaN() : 0;
  std::vector<float> holes(static_cast<std::size_t>(dense.shape[2]), hole);
  return holes;
}

std::vector<std::int64_t> find_twins(const Manifest& manifest,
                                     const std::optional<std::vector<std::int64_t>>& given,
                                     bool unique) {
  const std::string name = unique ? "unique_flip_index" : "flip_index";
  std::vector<std::int64_t> order;
  if (given && (!unique || given->empty())) {
    order = *given;
  } else if (const auto known = manifest.metadata.find(name); known != manifest.metadata.end()) {
    read_json(*known, "the cache's " + name, order);
  } else if (!unique) {
    reject(
        "the cache does not record which keypoints to swap in a flip. Pass flip_index, with the "
        "index of each keypoint's mirror image, or flip_index=() to swap none");
  }
  std::vector<std::int64_t> each(order.size());
  std::iota(each.begin(), each.end(), 0);
  if (!std::ranges::is_permutation(order, each)) {
    reject("{} must contain each index from 0 to {} exactly once", name, std::ssize(each) - 1);
  }
  return order;
}

std::vector<float> mask_bytes(const Field& mask, std::int64_t value) {
  const std::size_t size = size_of(mask.dtype);
  const bool is_signed = mask.dtype == DType::int16 || mask.dtype == DType::int32;
  const std::int64_t limit = std::int64_t{1} << ((8 * size) - (is_signed ? 1 : 0));
  if (value >= limit || value < (is_signed ? -limit : 0)) {
    reject("mask_fill is {}, which does not fit in the {} values of field {}", value,
           name_of(mask.dtype), quote(mask.name));
  }
  std::vector<float> bytes;
  for (const std::byte byte : std::as_bytes(std::span(&value, 1)).first(size)) {
    bytes.push_back(static_cast<float>(byte));
  }
  return bytes;
}

/// Whether mixing blends the field, or joins the instances of both samples in it.
bool is_mixable(const Field& field) {
  return field.per_instance || is_raster(field) || field.kind == Kind::label ||
         field.kind == Kind::target || field.kind == Kind::polygons;
}

/// Whether it is one of the fields in which the compiler records where an image came from.
bool is_provenance(const Field& field) {
  return field.kind == Kind::array && field.dtype == DType::int64 &&
         (field.shape.empty() ? field.name == "image_id" || field.name == "video"
                              : field.name == "original_size");
}

}  // namespace

void ImageFormat::apply_to(Output& output) const {
  output.stored_dtype = field->dtype;
  output.field.dtype = dtype;
  output.converts_on_host = has_unclipped_values || !is_image();
  if (is_image()) {
    output.field.shape[2] = std::ssize(scale);
    output.scale.assign(scale.begin(), scale.end());
    output.bias.assign(bias.begin(), bias.end());
  }
}

std::vector<double> ImageFormat::per_channel(std::span<const double> values,
                                             std::string_view name) const {
  if (values.size() != 1 && values.size() != scale.size()) {
    reject("{} has {}, but the images have {}", name, counted(values.size(), "value"),
           counted(scale.size(), "channel"));
  }
  std::vector<double> all(values.begin(), values.end());
  all.resize(scale.size(), values[0]);
  return all;
}

std::vector<float> ImageFormat::stored(std::span<const double> values,
                                       std::string_view name) const {
  std::vector<float> result;
  with_pixel_type(field->dtype, [&]<typename T>(T /*type*/) {
    for (const double value : per_channel(values, name)) {
      double level = (value - bias[result.size()]) / scale[result.size()];
      level = std::is_integral_v<T> ? std::rint(level) : static_cast<float>(level);
      if (level < std::numeric_limits<T>::lowest() || level > std::numeric_limits<T>::max() ||
          (std::is_integral_v<T> && std::isnan(level))) {
        reject(
            "{} is {}, which is outside the range of the images' values at this point in the "
            "transforms",
            name, value);
      }
      result.push_back(static_cast<float>(level));
    }
  });
  return result;
}

bool is_annotation(const Field& field) {
  return field.per_instance || field.kind == Kind::keypoints || field.kind == Kind::polygons ||
         field.kind == Kind::label || field.kind == Kind::target;
}

BindContext::BindContext(const Manifest& manifest, const ViewSchema* view,
                         std::vector<const Field*> loaded)
    : manifest_(&manifest), view_(view), loaded_(std::move(loaded)) {
  for (const Field* field : loaded_) {
    if (is_raster(*field)) {
      const auto channels = static_cast<std::size_t>(has_channels(*field) ? field->shape[2] : 0);
      formats.push_back(
          {field, field->dtype, std::vector(channels, 1.0), std::vector(channels, 0.0)});
    }
  }
}

std::size_t BindContext::frames() const {
  return static_cast<std::size_t>(view_ != nullptr ? view_->frames.value_or(1) : 1);
}

bool BindContext::has(Kind kind) const {
  return std::ranges::count(loaded_, kind, &Field::kind) > 0;
}

const Field* BindContext::find(std::string_view name) const {
  const auto found = std::ranges::find(loaded_, name, &Field::name);
  return found == loaded_.end() ? nullptr : *found;
}

void BindContext::require_one_size() {
  if (formats.empty()) {
    reject("this transform needs an image, but no image field is loaded");
  }
  needs_one_size = true;
  changes_labels |= has_coordinates();
}

void BindContext::move_pixels() {
  if (is_padded) {
    reject("this transform moves pixels, so it must come before PadBatch");
  }
  require_one_size();
}

bool BindContext::has_coordinates() const {
  return has(Kind::boxes) || has(Kind::keypoints) || has(Kind::polygons);
}

Fills BindContext::crop_to_windows() {
  for (const auto& [name, values] : view_->fill) {
    const Field& field = view_->fields[find_field(view_->fields, name)];
    const bool whole =
        values.size() == 1 && std::abs(values[0]) < 0x1p32 && values[0] == std::rint(values[0]);
    if (!has_channels(field) && (field.kind != Kind::mask || !whole)) {
      reject(
          "fill has an invalid entry for field {}. It takes numbers for an image or a dense field, "
          "and one integer for a mask",
          quote(name));
    }
  }
  const auto boxes = std::ranges::find(view_->fields, Kind::boxes, &Field::kind);
  if (!view_->frames && boxes != view_->fields.end() && !has(Kind::boxes) &&
      std::ranges::any_of(loaded_, &Field::per_instance)) {
    reject("the boxes are needed to find the instances in a window, so add {} to `fields`",
           quote(boxes->name));
  }
  needs_one_size = !formats.empty();
  changes_labels = has_coordinates();
  Fills fills;
  for (const ImageFormat& image : formats) {
    const auto given = view_->fill.find(image.field->name);
    if (image.field->kind == Kind::dense && given == view_->fill.end()) {
      fills.push_back(holes_of(*image.field));
      continue;
    }
    const std::vector<double> values =
        given == view_->fill.end() ? std::vector{0.0} : given->second;
    fills.push_back(image.field->kind == Kind::mask
                        ? mask_bytes(*image.field, static_cast<std::int64_t>(values[0]))
                        : image.stored(values, "fill"));
  }
  return fills;
}

Fills BindContext::move_pixels(std::span<const double> fill, std::optional<std::int64_t> mask_fill,
                               bool uses_fill) {
  move_pixels();
  const bool ambiguous =
      uses_fill && !mask_fill && std::ranges::any_of(fill, [](double value) { return value != 0; });
  Fills fills;
  for (const ImageFormat& image : formats) {
    if (image.field->kind == Kind::dense) {
      fills.push_back(holes_of(*image.field));
    } else if (image.field->kind == Kind::mask) {
      if (ambiguous) {
        reject(
            "fill is not 0, and the mask {} is loaded. Pass mask_fill too, to set the value that "
            "masks are padded with: for example mask_fill=255 for an ignore index, or mask_fill=0",
            quote(image.field->name));
      }
      fills.push_back(mask_bytes(*image.field, mask_fill.value_or(0)));
    } else if (fill.empty()) {
      const double grey = full_scale(image.field->dtype) * 114 / 255;
      fills.emplace_back(
          image.scale.size(),
          static_cast<float>(is_floating(image.field->dtype) ? grey : std::rint(grey)));
    } else {
      fills.push_back(image.stored(fill, "fill"));
    }
  }
  return fills;
}

void BindContext::mix(std::int64_t more, std::optional<std::int64_t> num_classes) {
  if (!batch_steps_.empty()) {
    reject(
        "this transform loads samples from outside the batch, so it must come before MixBatch, "
        "ResizeBatch and PadBatch");
  }
  count_mixed(more, num_classes);
}

void BindContext::mix_pairs(std::optional<std::int64_t> num_classes) {
  count_mixed(1, num_classes);
  pairs_samples = true;
}

void BindContext::require_only_images(std::string_view remedy) const {
  if (has(Kind::mask) || has(Kind::dense)) {
    reject("{} cannot be blended. {}, or exclude them with `fields`",
           has(Kind::mask) ? "masks" : "dense fields", remedy);
  }
}

void BindContext::count_mixed(std::int64_t more, std::optional<std::int64_t> num_classes) {
  move_pixels();
  for (const Field* field : loaded_) {
    if (field->kind == Kind::keypoints && !field->per_instance) {
      reject(
          "field {} cannot be mixed, because its keypoints do not belong to instances. Exclude it "
          "with `fields`",
          quote(field->name));
    }
  }
  is_random = changes_labels = true;
  samples *= 1 + more;
  if (samples > kMaxSamplesInOne) {
    reject(
        "these transforms could mix more than {} samples into one. Use fewer mixing transforms, or "
        "group them in ComposeMixes",
        kMaxSamplesInOne);
  }
  if (num_classes && std::exchange(classes_, num_classes).value_or(*num_classes) != *num_classes) {
    reject("num_classes is different from the num_classes of an earlier transform");
  }
}

void BindContext::require_mixable_fields() const {
  for (const Field* field : loaded_) {
    // The fields that a view adds, such as "scene", are not in the manifest.
    const bool stored = std::ranges::count(manifest_->fields, field->name, &Field::name) > 0;
    if (stored && !is_mixable(*field) && !is_provenance(*field)) {
      reject(
          "field {} cannot be mixed, so it would describe only the first of the mixed samples. "
          "Exclude it with `fields`, or store it as a Target if the model predicts it",
          quote(field->name));
    }
  }
}

bool BindContext::has_masks_or_instances() const {
  return has(Kind::mask) || has(Kind::dense) || has(Kind::polygons) ||
         std::ranges::any_of(loaded_, &Field::per_instance);
}

std::optional<std::int64_t> BindContext::shared_classes() const {
  const auto is_label = [](const Field* field) {
    return field->kind == Kind::label && !field->per_instance;
  };
  if (samples == 1 || std::ranges::none_of(loaded_, is_label)) {
    return std::nullopt;
  }
  if (!classes_ && manifest_->classes.empty()) {
    reject(
        "the transforms mix labels, but the cache has no class names, so the number of classes is "
        "unknown. Pass num_classes to the mixing transform, or exclude the label with `fields`");
  }
  return classes_.value_or(std::ssize(manifest_->classes));
}

std::vector<ImageFormat*> BindContext::images() {
  std::vector<ImageFormat*> found;
  for (ImageFormat& image : formats) {
    if (image.is_image()) {
      found.push_back(&image);
    }
  }
  if (found.empty()) {
    reject("this transform needs an image, but no image field is loaded");
  }
  return found;
}

void BindContext::require_unconditional() const {
  if (conditional_) {
    reject(
        "this transform must apply to all samples of a batch, so it cannot be inside RandomApply "
        "or RandomChoice");
  }
}

void BindContext::require_bytes() {
  require_levels(false);
  for (const ImageFormat* image : images()) {
    if (image->field->dtype != DType::uint8) {
      reject("this transform needs uint8 images, but field {} is {}", quote(image->field->name),
             name_of(image->field->dtype));
    }
  }
}

void BindContext::require_levels(bool colour) {
  if (is_normalized) {
    reject("this transform must come before Normalize");
  }
  for (const ImageFormat* image : images()) {
    const std::size_t channels = image->scale.size();
    if (colour && (image->field->dtype != DType::uint8 || (channels != 1 && channels != 3))) {
      reject("this transform needs uint8 images with 1 or 3 channels, but field {} is {} with {}",
             quote(image->field->name), name_of(image->field->dtype), counted(channels, "channel"));
    }
  }
}

std::vector<KeypointSwap> BindContext::keypoint_swaps(
    const std::optional<std::vector<std::int64_t>>& flip_index) const {
  // Beside the keypoints of instances, others such as landmarks have an order of their own.
  const bool instances = std::ranges::any_of(manifest_->fields, [](const Field& f) {
    return f.kind == Kind::keypoints && f.per_instance;
  });
  std::vector<KeypointSwap> swaps;
  std::size_t number = 0;
  for (const Field* field : loaded_) {
    // Tracked points have no left and right, unless they are told so.
    const bool nameless = view_ != nullptr && view_->tracks.contains(field->name) &&
                          field->shape.size() == 2 && !flip_index;
    if (field->kind == Kind::keypoints && field->shape.size() > (field->per_instance ? 2 : 1) &&
        !nameless) {
      auto order = find_twins(*manifest_, flip_index, instances && !field->per_instance);
      if (!order.empty()) {
        swaps.push_back({number, std::move(order)});
      }
    }
    number += is_annotation(*field) ? 1 : 0;
  }
  return swaps;
}

}  // namespace dlcache
