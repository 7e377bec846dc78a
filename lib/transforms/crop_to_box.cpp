#include <algorithm>
#include <cmath>

#include "transforms/instance_checks.hpp"
#include "transforms/traits.hpp"

namespace dlcache {

template <>
struct TransformTraits<transforms::CropToBox> {
  using T = transforms::CropToBox;
  static constexpr const char* kName = "CropToBox";
  static constexpr const char* kDoc = R"(
Crops around the box of the first instance and resizes, for a top-down pose model.

The box's top left corner and its size are first rounded down to whole pixels. Any part of the
crop that is outside the image is padded. The resize is bilinear, without antialiasing. If the
sample has no box, or its box is empty, the whole output is `fill`. The loader must load a boxes
field.

It matches DeepLabCut's top-down crop. Use `SelectInstance` before it to choose the instance.

Args:
    size: The `(height, width)` of the output in pixels, or one number for a square. Each is
        from 1 to 65535.
    margin: The number of pixels to add on each side of the box, from 0 to 10000.
    context: If True, the crop is extended with more of the image until it has the aspect ratio
        of `size`. If False, it is padded by DeepLabCut's rule, which reaches that aspect ratio
        only if `size` is a square.
    fill: The value for image pixels that the input does not cover, as one number or one for
        each channel. torchvision's dict form sets `mask_fill` too.
    mask_fill: The value for mask pixels that the input does not cover. None means 0, but if a
        mask is loaded and you set a `fill` other than 0, you must set this too.
    window_field: The name of a loaded `Target` field with 4 values, or None. The transform
        overwrites it with the left, top, right and bottom of the padded crop, so that you can
        map predictions back to the image.
)";

  static void list(Parameters& parameters, T& t) {
    parameters.required("size", t.size);
    parameters.optional("margin", t.margin);
    parameters.keyword_only();
    parameters.optional("context", t.context);
    parameters.optional("fill", t.fill);
    parameters.optional("mask_fill", t.mask_fill);
    parameters.optional("window_field", t.window_field);
  }

  static void check(T& t) {
    check_size(t.size);
    check_between(real(t.margin), 0, 10000, "margin");
    check_finite(t.fill, "fill");
  }

  static auto bind(const T& t, BindContext& context) {
    require_loaded_boxes(context);
    if (t.window_field) {
      require_loaded_target(context, "window_field", *t.window_field, 4);
      context.sets_targets = true;
    }
    return [t, fills = context.move_pixels(t.fill, t.mask_fill)](BranchPlan& plan) {
      const Rect box = plan.labels.instances() > 0 ? truncated(plan.labels.boxes()[0]) : Rect();
      const Rect window = box.intersection(plan.frame()).empty() ? blank(t, plan, fills)
                                                                 : crop(t, plan, box, fills);
      if (t.window_field) {
        plan.labels.set_target(*t.window_field,
                               std::array{window.left, window.top, window.right, window.bottom});
      }
    };
  }

 private:
  static Rect truncated(const Rect& box) {
    // Boxes are float32, so a whole number may have become a little less.
    const auto whole = [](double value) { return std::floor(value + 1e-3); };
    const Point corner = {whole(box.left), whole(box.top)};
    return {corner.x, corner.y, corner.x + whole(box.width()), corner.y + whole(box.height())};
  }

  /// Shows a window beside the image, and returns it.
  static Rect blank(const T& t, BranchPlan& plan, const Fills& fills) {
    const double left = plan.frame().right + 1;
    plan.warp(Matrix::shift(-left, 0), t.size[0], t.size[1], {}, fills);
    return {left, 0, left + real(t.size[1]), real(t.size[0])};
  }

  /// Returns the window that the result shows, with its padding.
  static Rect crop(const T& t, BranchPlan& plan, const Rect& box, const Fills& fills) {
    const double ratio = real(t.size[1]) / real(t.size[0]);
    double width = box.width() + (2 * real(t.margin));
    double height = box.height() + (2 * real(t.margin));
    if (t.context && width / height > ratio) {
      height = width / ratio;
    } else if (t.context && width / height < ratio) {
      width = height * ratio;
    }
    const Point centre = {(box.left + box.right) / 2, (box.top + box.bottom) / 2};
    Rect window = {std::rint(centre.x - (width / 2)), std::rint(centre.y - (height / 2)),
                   std::rint(centre.x + (width / 2)), std::rint(centre.y + (height / 2))};
    const Rect shown = window.intersection(plan.frame());
    if (!t.context) {
      // This is DeepLabCut's rule, which reaches the aspect ratio only if that is 1.
      const auto half = [](double excess) { return std::max(std::floor(excess / 2), 0.0); };
      const Point more = {half(shown.height() - (shown.width() / ratio)),
                          half(shown.width() - (shown.height() * ratio))};
      window = {window.left - more.x, window.top - more.y, window.right + more.x,
                window.bottom + more.y};
    }
    if (std::max(window.width(), window.height()) > real(kMaxSide)) {
      fail("CropToBox would crop {}x{} pixels, but a side can be at most {}", window.width(),
           window.height(), kMaxSide);
    }
    plan.labels.set_box(0, box);
    plan.crop(std::llrint(shown.top), std::llrint(shown.left), std::llrint(shown.height()),
              std::llrint(shown.width()));
    plan.pad(std::llrint(shown.left - window.left), std::llrint(shown.top - window.top),
             std::llrint(window.right - shown.right), std::llrint(window.bottom - shown.bottom),
             transforms::PaddingMode::constant, fills);
    plan.resize(t.size[0], t.size[1], transforms::Interpolation::bilinear, false);
    return window;
  }
};

template struct Registered<transforms::CropToBox>;

}  // namespace dlcache
