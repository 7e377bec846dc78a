#include "transforms/traits.hpp"

namespace dlcache {

template <>
struct TransformTraits<transforms::Grayscale> {
  using T = transforms::Grayscale;
  static constexpr const char* kName = "Grayscale";
  static constexpr const char* kDoc = R"(
Converts images to greyscale.

It matches torchvision's `Grayscale`. It needs images that are stored as uint8 with 1 or 3
channels, and must come before `Normalize`. It can be inside `RandomApply` or `RandomChoice`
only if it keeps the number of channels.

Args:
    num_output_channels: 1, or 3 for three equal channels.
)";

  static void list(Parameters& parameters, T& t) {
    parameters.optional("num_output_channels", t.num_output_channels);
  }

  static void check(T& t) {
    if (t.num_output_channels != 1 && t.num_output_channels != 3) {
      reject("num_output_channels must be 1 or 3");
    }
  }

  static auto bind(const T& t, BindContext& context) {
    context.require_levels(true);
    const std::int64_t channels = t.num_output_channels;
    for (ImageFormat* image : context.images()) {
      if (std::ssize(image->scale) != channels) {
        context.require_unconditional();
      }
      image->scale.resize(static_cast<std::size_t>(channels), image->scale[0]);
      image->bias.resize(image->scale.size(), 0);
    }
    return [channels](BranchPlan& plan) { plan.add(ops::ToGray{channels}); };
  }
};

template struct Registered<transforms::Grayscale>;

}  // namespace dlcache
