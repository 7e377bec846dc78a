#pragma once

#include "augment/traits.hpp"
#include "kernels/colour.hpp"

namespace dlcache {

inline void make_gray(Surface& image) {
  if (image.canvas().channels == 3) {
    scale_chroma(image.canvas(), 0);
  }
}

template <>
struct TransformTraits<transforms::Grayscale> {
  using T = transforms::Grayscale;
  static constexpr const char* kName = "Grayscale";

  static void walk(Members& members, T& t) {
    members("num_output_channels", t.num_output_channels);
  }

  static void check(T& t) {
    if (t.num_output_channels != 1 && t.num_output_channels != 3) {
      reject("num_output_channels must be 1 or 3");
    }
  }

  static auto bind(const T& t, BindContext& context) {
    context.require_levels(true);
    const std::int64_t channels = t.num_output_channels;
    for (ImageState* image : context.images()) {
      if (std::ssize(image->scale) != channels) {
        context.require_unconditional();
      }
      image->scale.resize(static_cast<std::size_t>(channels), image->scale[0]);
      image->bias.resize(image->scale.size(), 0);
    }
    return [channels](Plan& plan) {
      plan.add({.reach = Effect::Reach::pixel,
                .apply =
                    [channels](Surface& image) {
                      make_gray(image);
                      if (image.canvas().channels != channels) {
                        image = with_channels(image.view(), channels);
                      }
                    },
                .channels = channels});
    };
  }

 private:
  static Surface with_channels(const PixelView& gray, std::int64_t channels) {
    Surface result(gray.dtype, gray.height, gray.width, channels);
    std::byte* out = result.canvas().data;
    for (std::int64_t i = 0; i < gray.height * gray.width; ++i) {
      out = std::fill_n(out, channels, gray.data[i * gray.channels]);
    }
    return result;
  }
};

template <>
struct TransformTraits<transforms::RandomGrayscale> {
  using T = transforms::RandomGrayscale;
  static constexpr const char* kName = "RandomGrayscale";

  static void walk(Members& members, T& t) { members("p", t.p); }

  static void check(T& t) { check_probability(t.p); }

  static auto bind(const T& t, BindContext& context) {
    context.require_levels(true);
    return [t](Plan& plan, Random random) {
      if (random.uniform() < t.p) {
        plan.add({Effect::Reach::pixel, make_gray});
      }
    };
  }
};

}  // namespace dlcache
