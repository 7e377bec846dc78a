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
SSD's crop. It drops the instances whose boxes do not have their centres inside it.

One of `sampler_options` is drawn as the least overlap of the crop with its best box, where 1
means no crop. After `trials` crops have failed, another is drawn.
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
    check_interval(std::array{t.min_scale, t.max_scale}, 0, 1, "min_scale to max_scale");
    check_interval(std::array{t.min_aspect_ratio, t.max_aspect_ratio}, 0, 1e6,
                   "min_aspect_ratio to max_aspect_ratio");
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
