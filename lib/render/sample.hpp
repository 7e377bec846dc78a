// Turns a sample's plan into the values of its outputs. Any thread may call these, and they throw
// Error, naming the sample, if its stored bytes are damaged.
#pragma once

#include "kernels/pixels.hpp"
#include "plan/output.hpp"
#include "plan/sample_plan.hpp"

namespace dlcache {

/// Adds all that the plan needs from storage to its reads, which must be run before it is rendered.
/// Returns about how many bytes rendering it touches.
std::size_t request_reads(std::span<const Output> outputs, const SamplePlan& plan);

/// Returns the shape of the value. An image's is height × width × channels.
Extents output_shape(const Output& output, const SamplePlan& plan);

/// Writes the value. Only images and keypoint maps use more of the target than its `data`.
void render_output(const Output& output, const SamplePlan& plan, const PixelTarget& target);

/// Writes the values of an `Output::From::column` for many plans, one after another. It is several
/// times as fast as rendering them one by one.
void gather_column(const Output& output, std::span<const SamplePlan> plans,
                   const PixelTarget& target);

/// Renders one image or mask at once, into a new array in the output's dtype. It runs and then
/// clears `reads`, if that is not null, so nothing else may be waiting in those.
Array render_array(const ImagePlan& image, const Output& output, bool planar, Reads* reads);

}  // namespace dlcache
