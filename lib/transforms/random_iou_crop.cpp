#include <algorithm>
#include <cmath>

#include "transforms/instance_checks.hpp"
#include "transforms/traits.hpp"

namespace dlcache {

template <>
struct TransformTraits<transforms::RandomIoUCrop> {
  using T = transforms::RandomIoUCrop;
  static constexpr const char* kName = "RandomIoUCrop";
  static constexpr const char* kDoc = R"(
Crops a random region that overlaps at least one box well enough, as in SSD.

An instance is dropped unless the centre of its box is inside the crop. A sample without boxes
is not cropped. The loader must load a boxes field.

It matches torchvision's `RandomIoUCrop`, except that torchvision keeps the dropped instances
and empties their boxes.

Args:
    min_scale: The minimum length of each side of the crop, as a fraction of the image's side,
        from 0 to `max_scale`.
    max_scale: The maximum of that fraction, up to 1.
    min_aspect_ratio: The minimum of the crop's width divided by its height, from 0 to
        `max_aspect_ratio`.
    max_aspect_ratio: The maximum of that ratio, up to 1e6.
    sampler_options: The thresholds to choose from at random. The crop's intersection over union
        (IoU) with at least one box must reach the chosen threshold. A threshold of 1 or more
        leaves the sample uncropped.
    trials: The number of crops to try before another threshold is chosen, from 1 to 1000. After
        100 thresholds, the sample is left uncropped.
)";

  static void list(Parameters& parameters, T& t) {
    parameters.optional("min_scale", t.min_scale);
    parameters.optional("max_scale", t.max_scale);
    parameters.optional("min_aspect_ratio", t.min_aspect_ratio);
    parameters.optional("max_aspect_ratio", t.max_aspect_ratio);
    parameters.optional("sampler_options", t.sampler_options);
    parameters.optional("trials", t.trials);
  }

  static void check(T& t) {
    check_interval(std::array{t.min_scale, t.max_scale}, 0, 1, "(min_scale, max_scale)");
    check_interval(std::array{t.min_aspect_ratio, t.max_aspect_ratio}, 0, 1e6,
                   "(min_aspect_ratio, max_aspect_ratio)");
    t.sampler_options = t.sampler_options.empty() ? T().sampler_options : t.sampler_options;
    check_finite(t.sampler_options, "sampler_options");
    check_range(t.trials, 1, 1000, "trials");
  }

  static auto bind(const T& t, BindContext& context) {
    require_loaded_boxes(context);
    context.move_pixels();
    return [t](BranchPlan& plan, Random random) {
      Rect crop;
      const Point start = plan.choose_once([&] {
        crop = draw_crop(t, plan, random);
        return Point{crop.left, crop.top};
      });
      const Point stop = plan.choose_once([&] { return Point{crop.right, crop.bottom}; });
      crop = {start.x, start.y, stop.x, stop.y};
      if (!crop.empty()) {
        plan.labels.keep_if(
            [&](const InstanceFacts& facts) { return holds_centre(crop, facts.box); });
        plan.crop(std::llrint(crop.top), std::llrint(crop.left), std::llrint(crop.height()),
                  std::llrint(crop.width()));
      }
    };
  }

 private:
  static bool holds_centre(const Rect& crop, const Rect& box) {
    const Point centre = {(box.left + box.right) / 2, (box.top + box.bottom) / 2};
    return crop.left < centre.x && centre.x < crop.right && crop.top < centre.y &&
           centre.y < crop.bottom;
  }

  /// Returns an empty rectangle for no crop.
  static Rect draw_crop(const T& t, const BranchPlan& plan, Random& random) {
    // Without an option of 1, some boxes would keep the search going for ever.
    constexpr int kMaxOverlapsTried = 100;
    const std::vector<Rect> boxes = plan.labels.boxes();
    const Rect frame = plan.frame();
    for (int tried = 0; tried < kMaxOverlapsTried && !boxes.empty(); ++tried) {
      const double least = draw_one_of(t.sampler_options, random);
      if (least >= 1) {
        break;
      }
      for (std::int64_t trial = 0; trial < t.trials; ++trial) {
        const double width = std::floor(frame.right * random.uniform(t.min_scale, t.max_scale));
        const double height = std::floor(frame.bottom * random.uniform(t.min_scale, t.max_scale));
        const double left = std::floor((frame.right - width) * random.uniform());
        const double top = std::floor((frame.bottom - height) * random.uniform());
        const Rect crop = {left, top, left + width, top + height};
        const auto suits = [&](const Rect& box) {
          const double common = box.intersection(crop).area();
          return holds_centre(crop, box) && common >= least * (box.area() + crop.area() - common);
        };
        if (width >= t.min_aspect_ratio * height && width <= t.max_aspect_ratio * height &&
            std::ranges::any_of(boxes, suits)) {
          return crop;
        }
      }
    }
    return {};
  }
};

template struct Registered<transforms::RandomIoUCrop>;

}  // namespace dlcache
