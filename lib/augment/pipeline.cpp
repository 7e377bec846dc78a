#include "augment/pipeline.hpp"

#include <algorithm>
#include <cmath>

#include "base/per_thread.hpp"
#include "base/stopwatch.hpp"
#include "kernels/stack_rows.hpp"
#include "store/schema.hpp"

namespace dlcache {
namespace {

using From = Output::From;

bool is_plain(const Field& field) {
  const std::size_t bytes = is_ragged(field) ? 0 : byte_size(field.dtype, field.shape);
  return field.codec == Codec::raw && bytes > 0 && !is_large(field, bytes);
}

void describe_image(Output& output, const ImageState& image) {
  output.rendered_dtype = std::exchange(output.field.dtype, image.dtype);
  output.field.shape[2] = std::ssize(image.scale);
  output.scale.assign(image.scale.begin(), image.scale.end());
  output.bias.assign(image.bias.begin(), image.bias.end());
}

}  // namespace

Pipeline::Pipeline(std::shared_ptr<const DatasetImpl> impl, std::span<const std::string> fields,
                   const std::vector<Transform>& transforms, bool with_matrix)
    : impl_(std::move(impl)) {
  const Manifest& manifest = impl_->cache->manifest();
  const ViewMapping* mapping = impl_->mapping.get();
  const std::vector<Field>& all = impl_->fields();
  std::vector<const Field*> loaded;
  for (const std::string& name : fields) {
    const std::size_t number = find_field(all, name);
    loaded.push_back(&all[number]);
    outputs_.push_back({.field = all[number],
                        .from = number < manifest.fields.size() ? From::stored : From::place,
                        .stored_number = number,
                        .is_track = mapping != nullptr && mapping->tracks.contains(name)});
  }
  BindContext context(manifest, mapping, loaded);
  if (mapping != nullptr) {
    frames_ = static_cast<std::size_t>(mapping->frames.value_or(1));
    window_fills_ = mapping->has_windows ? context.cut_windows() : Fills();
    context.is_random = mapping->is_random;
  }
  action_ = context.bind(transforms);
  is_random_ = context.is_random;
  mixes_ = context.samples > 1;
  needs_one_size_ = context.needs_one_size;
  padding_ = context.padding;

  const auto classes = context.shared_classes();
  std::array<std::size_t, 5> counts = {};
  for (Output& output : outputs_) {
    Field& field = output.field;
    if (field.kind == Kind::image || field.kind == Kind::mask) {
      output.from = From::image;
    } else if (context.changes_labels && is_annotation(field)) {
      output.from = From::annotation;
    } else if (output.from == From::stored && !output.is_track && is_plain(field)) {
      output.from = From::column;
    }
    output.number = counts.at(static_cast<std::size_t>(output.from))++;
    if (field.kind == Kind::image) {
      describe_image(output, context.images_and_masks[output.number]);
    } else if (field.kind == Kind::label && !field.per_instance && classes) {
      field.dtype = DType::float32;
      field.shape = {*classes};
    }
  }
  others_ = counts[static_cast<std::size_t>(From::stored)];
  if (context.rendering) {
    rendering_ = *context.rendering;
    outputs_.push_back({rendering_.merged ? fields::mask("instance_map", DType::int32)
                                          : fields::array("instance_masks", DType::uint8,
                                                          {kRagged, kRagged, kRagged}, true),
                        From::polygons});
  }
  keypoint_maps_ = std::move(context.keypoint_maps);
  for (std::size_t number = 0; const auto& [transform, map] : keypoint_maps_) {
    outputs_.push_back({fields::array(map.name, DType::float32, {map.planes, kRagged, kRagged}),
                        From::keypoints, number++});
  }
  if (with_matrix) {
    outputs_.push_back({fields::array("matrix", DType::float32, {3, 3}), From::matrix});
  }
}

std::optional<std::int64_t> Pipeline::padded_instances() const {
  return padding_ ? std::optional(padding_->count) : std::nullopt;
}

Plan Pipeline::start(std::int64_t index, std::size_t frame, const Random& draws) const {
  Plan plan;
  plan.index = index;
  plan.place = impl_->mapping
                   ? impl_->mapping->place(impl_->number(index), static_cast<std::int64_t>(frame),
                                           placing(draws))
                   : FrameLocation{index};
  return plan;
}

void Pipeline::load(Plan& plan, Reads* reads, std::span<ValueSlice> others) const {
  const Cache& cache = *impl_->cache;
  const FrameLocation& place = plan.place;
  const Record record = plan.record = impl_->stored().find(place.row);
  plan.reads = reads;
  plan.others = others;
  for (const Output& output : outputs_) {
    if (output.from > From::stored || (output.from == From::stored && others.empty())) {
      continue;
    }
    const ValueSlice slice{
        cache.value(output.is_track ? impl_->stored().find(place.sequence.start) : record,
                    output.stored_number, output.from == From::annotation ? nullptr : reads),
        output.is_track ? std::optional(place.row - place.sequence.start) : std::nullopt};
    const StoredValue& value = slice.value;
    const Field& stored = cache.manifest().fields[output.stored_number];
    if (output.from == From::stored) {
      others[output.number] = slice;
    } else if (output.from == From::annotation) {
      plan.labels.add(output.field, slice);
    } else if (stored.kind == Kind::mask) {
      plan.parts.push_back(
          {{value, DType::uint8, static_cast<std::int64_t>(size_of(stored.dtype))}, true});
    } else {
      plan.parts.push_back({{value, stored.dtype, stored.shape[2]}});
    }
    if (output.from == From::image && needs_one_size_ &&
        (value.shape()[0] != plan.height() || value.shape()[1] != plan.width())) {
      fail(
          "transforms move all images and masks of a sample together, but field {} is {} and the "
          "first has the height and width ({}, {}). Store them at one size, or choose with "
          "`fields`",
          quote(stored.name), describe_shape(value.shape()), plan.height(), plan.width());
    }
  }
  if (padding_ && padding_->keep_lost) {
    plan.labels.keep_lost();
  }
  if (needs_one_size_) {
    // What is outside the image would otherwise be moved onto padding, or onto another sample.
    plan.labels.clip(plan.frame(), Labels::Boxes::as_given);
  }
  plan.labels.forget_cuts();
  if (place.window) {
    plan.cut_out(*place.window, window_fills_);
  }
}

void Pipeline::limit_instances(Plan& plan) const {
  if (padding_ && std::cmp_greater(plan.labels.instances(), padding_->count)) {
    if (!padding_->truncate) {
      fail("it has {} instances, and PadInstances has room for {}. Raise that, or set truncate",
           plan.labels.instances(), padding_->count);
    }
    plan.labels.keep_first(static_cast<std::size_t>(padding_->count));
  }
}

void Pipeline::plan(const SampleRequest& request, std::span<Plan> plans,
                    std::span<ValueSlice> others) const {
  const auto naming = [&](const Plan& plan, const auto& body) {
    impl_->for_sample(plan.index, body, plan.place.row);
  };
  Choices choices;
  for (std::size_t frame = 0; frame < frames_; ++frame) {
    const auto partner = [&](Random random) {
      Plan other = start(request.pick(random), frame, random);
      other.choices = &choices;
      naming(other, [&] { load(other, request.reads, {}); });
      return other;
    };
    Plan& plan = plans[frame] = start(request.index, frame, request.draws);
    plan.choices = &choices;
    choices.next = 0;
    naming(plan, [&] {
      load(plan, request.reads, others.subspan(frame * others_, others_));
      action_(plan, request.draws, std::cref(partner));
      limit_instances(plan);
    });
  }
}

std::size_t Pipeline::read_ahead(const Plan& plan) const {
  std::size_t bytes = 0;
  for (const Plan::Entry& part : plan.parts) {
    bytes += part.image.read_ahead();
  }
  for (const ValueSlice& other : plan.others) {
    other.value.read_ahead(other.region());
  }
  for (const Output& output : outputs_) {
    if (output.from == From::column && plan.reads != nullptr) {
      if (const Column& column = impl_->cache->column(plan.record.shard, output.stored_number);
          !column.is_at_hand()) {
        const ValueSlice whole{column.value(plan.record.row, plan.reads)};
        whole.value.read_ahead(whole.region());
      }
    }
  }
  return bytes;
}

void Pipeline::read_all_ahead(std::int64_t index, Reads& reads) const {
  std::vector<ValueSlice> others(others_);
  const ViewMapping* mapping = impl_->mapping.get();
  for (const FrameLocation& place : mapping != nullptr ? mapping->reach(impl_->number(index))
                                                       : std::vector{FrameLocation{index}}) {
    Plan plan;
    plan.place = place;
    load(plan, &reads, others);
    read_ahead(plan);
  }
}

MaskGrid Pipeline::mask_grid(const Plan& plan) const {
  return {divide_up(plan.height(), rendering_.stride), divide_up(plan.width(), rendering_.stride),
          rendering_.stride, rendering_.margin};
}

Extents Pipeline::shape(const Output& output, const Plan& plan) const {
  switch (output.from) {
    case From::image: {
      const ImagePlan& image = plan.parts[output.number].image;
      const std::array lengths = {image.height(), image.width(), image.channels()};
      return Extents(std::span(lengths).first(output.field.shape.size()));
    }
    case From::annotation:
      return plan.labels[output.number].shape;
    case From::stored:
      return plan.others[output.number].shape();
    case From::polygons: {
      const MaskGrid grid = mask_grid(plan);
      const std::array lengths = {static_cast<std::int64_t>(plan.labels.instances()), grid.height,
                                  grid.width};
      return Extents(std::span(lengths).last(output.field.shape.size()));
    }
    case From::keypoints: {
      const auto& [t, map] = keypoint_maps_[output.number];
      const auto cells = [&stride = t.stride](std::int64_t pixels) {
        return static_cast<std::int64_t>(std::ceil(real(pixels) / stride));
      };
      const std::array lengths = {map.planes, t.size.empty() ? cells(plan.height()) : t.size[0],
                                  t.size.empty() ? cells(plan.width()) : t.size[1]};
      return Extents(lengths);
    }
    default:
      return Extents(output.field.shape);
  }
}

void Pipeline::write(const Output& output, const Plan& plan, PixelTarget target) const {
  switch (output.from) {
    case From::image: {
      const Plan::Entry& part = plan.parts[output.number];
      target = part.is_mask ? PixelTarget{.data = target.data} : target;
      target.height = part.image.height();
      part.image.render(target);
      return;
    }
    case From::annotation:
      std::ranges::copy(plan.labels[output.number].bytes, target.data);
      return;
    case From::stored:
      plan.others[output.number].read(target.data);
      return;
    case From::column:
      ValueSlice{impl_->cache->value(plan.record, output.stored_number, plan.reads)}.read(
          target.data);
      return;
    case From::place: {
      auto* numbers = reinterpret_cast<std::int64_t*>(target.data);
      if (output.field.shape.empty()) {
        numbers[0] = plan.place.row;
      } else if (plan.place.window) {
        std::ranges::transform(*plan.place.window, numbers, &Slice::start);
      }
      return;
    }
    case From::polygons:
      rendering_.merged ? render_instance_map(plan.labels, mask_grid(plan),
                                              reinterpret_cast<std::int32_t*>(target.data))
                        : render_instance_masks(plan.labels, mask_grid(plan),
                                                reinterpret_cast<std::uint8_t*>(target.data));
      return;
    case From::keypoints: {
      const Timed timed("RenderKeypoints");
      const auto& [t, map] = keypoint_maps_[output.number];
      const Extents lengths = shape(output, plan);
      render_keypoint_map(
          t, map, read_poses(t, plan.labels, padded_instances()),
          {reinterpret_cast<float*>(target.data), lengths[1], lengths[2], target.streaming});
      return;
    }
    case From::matrix:
      std::ranges::transform(
          plan.matrix.m, reinterpret_cast<float*>(target.data),
          [&](double value) { return static_cast<float>(value / plan.matrix.m[8]); });
  }
}

void Pipeline::gather(const Output& output, std::span<const Plan> plans,
                      const PixelTarget& target) const {
  const std::size_t bytes = byte_size(output.field.dtype, output.field.shape);
  auto& rows = per_thread<std::vector<const std::byte*>>();
  rows.resize(plans.size());
  for (std::size_t i = 0; const Plan& plan : plans) {
    for_frame(plan, [&] {
      rows[i] = impl_->cache->column(plan.record.shard, output.stored_number)
                    .plain_row(plan.record.row, bytes, plan.reads);
      if (rows[i] == nullptr) {
        write(output, plan, {target.data + (i * bytes)});
      }
    });
    ++i;
  }
  stack_rows(rows, bytes, target.data, target.streaming);
}

}  // namespace dlcache
