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

void describe_image(Output& output, const Raster& raster) {
  output.drawn_dtype = std::exchange(output.field.dtype, raster.dtype);
  output.field.shape[2] = std::ssize(raster.scale);
  output.scale.assign(raster.scale.begin(), raster.scale.end());
  output.bias.assign(raster.bias.begin(), raster.bias.end());
}

}  // namespace

Pipeline::Pipeline(std::shared_ptr<const Selection> selection, std::span<const std::string> fields,
                   const std::vector<Transform>& transforms, bool with_matrix)
    : selection_(std::move(selection)) {
  const Manifest& manifest = selection_->cache->manifest();
  const Lens* lens = selection_->lens.get();
  const std::vector<Field>& all = selection_->fields();
  std::vector<const Field*> loaded;
  for (const std::string& name : fields) {
    const std::size_t number = find_field(all, name);
    loaded.push_back(&all[number]);
    outputs_.push_back({.field = all[number],
                        .from = number < manifest.fields.size() ? From::stored : From::place,
                        .stored_number = number,
                        .is_track = lens != nullptr && lens->tracks.contains(name)});
  }
  Setting setting(manifest, lens, loaded);
  if (lens != nullptr) {
    frames_ = static_cast<std::size_t>(lens->frames.value_or(1));
    window_fills_ = lens->has_windows ? setting.cut_windows() : Fills();
    setting.is_random = lens->is_random;
  }
  action_ = setting.bind(transforms);
  is_random_ = setting.is_random;
  mixes_ = setting.samples > 1;
  needs_one_size_ = setting.needs_one_size;
  padding_ = setting.padding;

  const auto classes = setting.shared_classes();
  std::array<std::size_t, 5> counts = {};
  for (Output& output : outputs_) {
    Field& field = output.field;
    if (field.kind == Kind::image || field.kind == Kind::mask) {
      output.from = From::picture;
    } else if (setting.changes_labels && is_annotation(field)) {
      output.from = From::annotation;
    } else if (output.from == From::stored && !output.is_track && is_plain(field)) {
      output.from = From::column;
    }
    output.number = counts.at(static_cast<std::size_t>(output.from))++;
    if (field.kind == Kind::image) {
      describe_image(output, setting.rasters[output.number]);
    } else if (field.kind == Kind::label && !field.per_instance && classes) {
      field.dtype = DType::float32;
      field.shape = {*classes};
    }
  }
  others_ = counts[static_cast<std::size_t>(From::stored)];
  if (setting.rendering) {
    rendering_ = *setting.rendering;
    outputs_.push_back({rendering_.merged ? fields::mask("instance_map", DType::int32)
                                          : fields::array("instance_masks", DType::uint8,
                                                          {kRagged, kRagged, kRagged}, true),
                        From::polygons});
  }
  keypoint_maps_ = std::move(setting.keypoint_maps);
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
  plan.place = selection_->lens
                   ? selection_->lens->place(selection_->number(index),
                                             static_cast<std::int64_t>(frame), placing(draws))
                   : Place{index};
  return plan;
}

void Pipeline::load(Plan& plan, Reads* reads, std::span<Excerpt> others) const {
  const Cache& cache = *selection_->cache;
  const Place& place = plan.place;
  const Record record = plan.record = selection_->stored().find(place.row);
  plan.reads = reads;
  plan.others = others;
  for (const Output& output : outputs_) {
    if (output.from > From::stored || (output.from == From::stored && others.empty())) {
      continue;
    }
    const Excerpt excerpt{
        cache.value(output.is_track ? selection_->stored().find(place.sequence.start) : record,
                    output.stored_number, output.from == From::annotation ? nullptr : reads),
        output.is_track ? std::optional(place.row - place.sequence.start) : std::nullopt};
    const StoredValue& value = excerpt.value;
    const Field& stored = cache.manifest().fields[output.stored_number];
    if (output.from == From::stored) {
      others[output.number] = excerpt;
    } else if (output.from == From::annotation) {
      plan.labels.add(output.field, excerpt);
    } else if (stored.kind == Kind::mask) {
      plan.parts.push_back(
          {{value, DType::uint8, static_cast<std::int64_t>(size_of(stored.dtype))}, true});
    } else {
      plan.parts.push_back({{value, stored.dtype, stored.shape[2]}});
    }
    if (output.from == From::picture && needs_one_size_ &&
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

void Pipeline::plan(const Turn& turn, std::span<Plan> plans, std::span<Excerpt> others) const {
  const auto naming = [&](const Plan& plan, const auto& body) {
    selection_->for_sample(plan.index, body, plan.place.row);
  };
  Choices choices;
  for (std::size_t frame = 0; frame < frames_; ++frame) {
    const auto another = [&](Random random) {
      Plan other = start(turn.pick(random), frame, random);
      other.choices = &choices;
      naming(other, [&] { load(other, turn.reads, {}); });
      return other;
    };
    Plan& plan = plans[frame] = start(turn.index, frame, turn.draws);
    plan.choices = &choices;
    choices.next = 0;
    naming(plan, [&] {
      load(plan, turn.reads, others.subspan(frame * others_, others_));
      action_(plan, turn.draws, std::cref(another));
      limit_instances(plan);
    });
  }
}

std::size_t Pipeline::read_ahead(const Plan& plan) const {
  std::size_t bytes = 0;
  for (const Plan::Part& part : plan.parts) {
    bytes += part.picture.read_ahead();
  }
  for (const Excerpt& other : plan.others) {
    other.value.read_ahead(other.region());
  }
  for (const Output& output : outputs_) {
    if (output.from == From::column && plan.reads != nullptr) {
      if (const Column& column = selection_->cache->column(plan.record.shard, output.stored_number);
          !column.is_at_hand()) {
        const Excerpt whole{column.value(plan.record.row, plan.reads)};
        whole.value.read_ahead(whole.region());
      }
    }
  }
  return bytes;
}

void Pipeline::read_all_ahead(std::int64_t index, Reads& reads) const {
  std::vector<Excerpt> others(others_);
  const Lens* lens = selection_->lens.get();
  for (const Place& place :
       lens != nullptr ? lens->reach(selection_->number(index)) : std::vector{Place{index}}) {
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
    case From::picture: {
      const Picture& picture = plan.parts[output.number].picture;
      const std::array lengths = {picture.height(), picture.width(), picture.channels()};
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
    case From::picture: {
      const Plan::Part& part = plan.parts[output.number];
      target = part.is_mask ? PixelTarget{.data = target.data} : target;
      target.height = part.picture.height();
      part.picture.draw(target);
      return;
    }
    case From::annotation:
      std::ranges::copy(plan.labels[output.number].bytes, target.data);
      return;
    case From::stored:
      plan.others[output.number].read(target.data);
      return;
    case From::column:
      Excerpt{selection_->cache->value(plan.record, output.stored_number, plan.reads)}.read(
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
      rendering_.merged ? draw_instance_map(plan.labels, mask_grid(plan),
                                            reinterpret_cast<std::int32_t*>(target.data))
                        : draw_instance_masks(plan.labels, mask_grid(plan),
                                              reinterpret_cast<std::uint8_t*>(target.data));
      return;
    case From::keypoints: {
      const Timed timed("RenderKeypoints");
      const auto& [t, map] = keypoint_maps_[output.number];
      const Extents lengths = shape(output, plan);
      draw_keypoint_map(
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
      rows[i] = selection_->cache->column(plan.record.shard, output.stored_number)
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
