#include "render/sample.hpp"

#include <algorithm>
#include <cmath>

#include "base/per_thread.hpp"
#include "base/stopwatch.hpp"
#include "kernels/stack_rows.hpp"
#include "kernels/widen.hpp"
#include "render/image.hpp"
#include "render/instance_masks.hpp"
#include "render/keypoint_maps.hpp"
#include "render/shared_pixels.hpp"
#include "render/source_pixels.hpp"

namespace dlcache {
namespace {

using From = Output::From;

MaskGrid mask_grid(const transforms::RenderPolygons& t, const BranchPlan& branch) {
  return {divide_up(branch.height(), t.stride), divide_up(branch.width(), t.stride), t.stride,
          t.margin};
}

std::array<std::int64_t, 2> unpadded_size(const BranchPlan& branch) {
  return branch.unpadded.value_or(std::array{branch.height(), branch.width()});
}

void write_raster(const Output& output, const ImagePlan& image, PixelTarget target) {
  if (output.field.kind == Kind::mask && output.field.dtype != output.stored_dtype) {
    const auto count = static_cast<std::size_t>(image.height() * image.width());
    widen_to_int64(render_image(image.last_pass()).canvas().data, output.stored_dtype,
                   {reinterpret_cast<std::int64_t*>(target.data), count}, target.streaming);
    return;
  }
  target = output.field.kind == Kind::mask ? PixelTarget{.data = target.data} : target;
  target.height = image.height();
  render_image(image.last_pass(), target);
}

void convert_boxes(const transforms::ConvertBoundingBoxFormat& t, const BranchPlan& branch,
                   std::span<float> numbers) {
  using Format = transforms::BoundingBoxFormat;
  const auto size = t.normalize ? unpadded_size(branch) : std::array<std::int64_t, 2>{1, 1};
  for (std::size_t box = 0; box < numbers.size(); box += 4) {
    for (std::size_t axis = 0; axis < 2; ++axis) {
      const auto unit = static_cast<float>(size[1 - axis]);
      const float start = numbers[box + axis];
      const float stop = numbers[box + axis + 2];
      numbers[box + axis] = (t.format == Format::cxcywh ? (start + stop) / 2 : start) / unit;
      numbers[box + axis + 2] = (t.format == Format::xyxy ? stop : stop - start) / unit;
    }
  }
}

void write_pixel_mask(const BranchPlan& branch, std::byte* out) {
  const auto [height, width] = unpadded_size(branch);
  for (std::int64_t y = 0; y < branch.height(); ++y) {
    const std::int64_t inside = y < height ? width : 0;
    out =
        std::fill_n(std::fill_n(out, inside, std::byte{1}), branch.width() - inside, std::byte{0});
  }
}

void write_output(const Output& output, const SamplePlan& plan, const PixelTarget& target) {
  const BranchPlan& branch = plan.branches[output.branch];
  switch (output.from) {
    case From::image:
      write_raster(output, branch.images[output.number], target);
      return;
    case From::labels: {
      const Annotation& labels = branch.labels[output.number];
      std::ranges::copy(labels.bytes, target.data);
      if (output.field.kind == Kind::boxes) {
        convert_boxes(output.box_options, branch,
                      {reinterpret_cast<float*>(target.data), labels.as<float>().size()});
      }
      return;
    }
    case From::image_size:
      std::ranges::copy(unpadded_size(branch), reinterpret_cast<std::int64_t*>(target.data));
      return;
    case From::pixel_mask:
      write_pixel_mask(branch, target.data);
      return;
    case From::stored:
      plan.stored_values[output.number].read(target.data);
      return;
    case From::column:
      ValueSlice{plan.cache->value(plan.record, output.stored_number, plan.reads)}.read(
          target.data);
      return;
    case From::location: {
      auto* numbers = reinterpret_cast<std::int64_t*>(target.data);
      if (output.field.shape.empty()) {
        numbers[0] = plan.location.row;
      } else if (plan.location.window) {
        std::ranges::transform(*plan.location.window, numbers, &Slice::start);
      }
      return;
    }
    case From::polygons: {
      const MaskGrid grid = mask_grid(output.polygon_options, branch);
      output.polygon_options.merged
          ? render_instance_map(branch.labels, grid, reinterpret_cast<std::int32_t*>(target.data))
          : render_instance_masks(branch.labels, grid,
                                  reinterpret_cast<std::uint8_t*>(target.data));
      return;
    }
    case From::keypoints: {
      const Timed timed("RenderKeypoints");
      const transforms::RenderKeypoints& t = output.keypoint_options;
      const Extents shape = output_shape(output, plan);
      render_keypoint_map(
          t, output.keypoint_map, read_poses(t, branch.labels, output.padded_instances),
          {reinterpret_cast<float*>(target.data), shape[1], shape[2], target.streaming});
      return;
    }
    case From::result: {
      const Array& result = branch.results[output.number];
      std::copy_n(result.data.get(), byte_size(result.dtype, result.shape), target.data);
      return;
    }
    case From::matrix:
      std::ranges::transform(
          branch.matrix.m, reinterpret_cast<float*>(target.data),
          [&](double value) { return static_cast<float>(value / branch.matrix.m[8]); });
  }
}

void request_column(const Output& output, const SamplePlan& plan) {
  if (const Column& column = plan.cache->column(plan.record.shard, output.stored_number);
      !column.is_resident()) {
    const ValueSlice whole{column.value(plan.record.row, plan.reads)};
    whole.value.read_ahead(whole.region());
  }
}

}  // namespace

std::size_t request_reads(std::span<const Output> outputs, const SamplePlan& plan) {
  std::size_t bytes = 0;
  naming_sample(plan, [&] {
    for (const Output& output : outputs) {
      if (output.from == From::image) {
        bytes += request_reads(plan.branches[output.branch].images[output.number].last_pass());
      } else if (output.from == From::stored) {
        const ValueSlice& slice = plan.stored_values[output.number];
        slice.value.read_ahead(slice.region());
      } else if (output.from == From::column && plan.reads != nullptr) {
        request_column(output, plan);
      }
    }
    for (const SharedRegion& region : find_shared_regions(plan)) {
      const StoredValue& stored = region.source->stored;
      stored.read_ahead(region_of(stored, region.rows, region.columns));
    }
  });
  return bytes;
}

Extents output_shape(const Output& output, const SamplePlan& plan) {
  const BranchPlan& branch = plan.branches[output.branch];
  switch (output.from) {
    case From::image: {
      const ImagePlan& image = branch.images[output.number];
      const std::array lengths = {image.height(), image.width(), image.channels()};
      return Extents(std::span(lengths).first(output.field.shape.size()));
    }
    case From::labels:
      return branch.labels[output.number].shape;
    case From::stored:
      return plan.stored_values[output.number].shape();
    case From::polygons: {
      const MaskGrid grid = mask_grid(output.polygon_options, branch);
      const std::array lengths = {static_cast<std::int64_t>(branch.labels.instances()), grid.height,
                                  grid.width};
      return Extents(std::span(lengths).last(output.field.shape.size()));
    }
    case From::keypoints: {
      const transforms::RenderKeypoints& t = output.keypoint_options;
      const auto cells = [&](std::int64_t pixels) {
        return static_cast<std::int64_t>(std::ceil(real(pixels) / t.stride));
      };
      const std::array lengths = {output.keypoint_map.planes,
                                  t.size.empty() ? cells(branch.height()) : t.size[0],
                                  t.size.empty() ? cells(branch.width()) : t.size[1]};
      return Extents(lengths);
    }
    case From::pixel_mask:
      return Extents(std::array{branch.height(), branch.width()});
    case From::result:
      return Extents(branch.results[output.number].shape);
    default:
      return Extents(output.field.shape);
  }
}

void render_output(const Output& output, const SamplePlan& plan, const PixelTarget& target) {
  naming_sample(plan, [&] { write_output(output, plan, target); });
}

Array render_array(const ImagePlan& image, const Output& output, bool planar, Reads* reads) {
  const Timed timed(kGeometry);
  if (reads != nullptr) {
    request_reads(image.last_pass());
    reads->run_all(allocate);
  }
  Shape shape = planar ? Shape{image.channels(), image.height(), image.width()}
                       : Shape{image.height(), image.width(), image.channels()};
  shape.resize(output.field.shape.size());
  Array array = make_array(output.field.dtype, std::move(shape));
  write_raster(output, image,
               {.data = array.data.get(),
                .dtype = array.dtype,
                .planar = planar,
                .scale = output.scale,
                .bias = output.bias});
  if (reads != nullptr) {
    reads->clear();
  }
  return array;
}

void gather_column(const Output& output, std::span<const SamplePlan> plans,
                   const PixelTarget& target) {
  const std::size_t bytes = byte_size(output.field.dtype, output.field.shape);
  auto& rows = per_thread<std::vector<const std::byte*>>();
  rows.resize(plans.size());
  for (std::size_t i = 0; const SamplePlan& plan : plans) {
    naming_sample(plan, [&] {
      rows[i] = plan.cache->plain_row(plan.record, output.stored_number, bytes, plan.reads);
      if (rows[i] == nullptr) {
        write_output(output, plan, {target.data + (i * bytes)});
      }
    });
    ++i;
  }
  stack_rows(rows, bytes, target.data, target.streaming);
}

}  // namespace dlcache
