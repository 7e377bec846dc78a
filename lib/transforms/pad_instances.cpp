#include "transforms/traits.hpp"

namespace dlcache {

template <>
struct TransformTraits<transforms::PadInstances> {
  using T = transforms::PadInstances;
  static constexpr const char* kName = "PadInstances";
  static constexpr const char* kDoc = R"(
Pads the per-instance fields to a fixed number of instances, so that they can be stacked.

Each such field gets the shape `(batch, count, ...)`. Labels are padded with -1, and other
fields with 0. The batch also gets `"instance_counts"`, the number of real instances in each
sample. It takes effect after all other transforms, wherever it is in the list, and cannot be
inside `RandomApply` or `RandomChoice`.

Args:
    count: The number of rows for each sample, from 1 to 1000000.
    truncate: If True, a sample with more than `count` instances keeps the first `count`. If
        False, it raises an error.
    keep_lost: If True, an instance whose box is cropped out of the image keeps its row, with an
        empty box. `SanitizeBoundingBoxes` and `RandomIoUCrop` still drop instances.
)";

  static void list(Parameters& parameters, T& t) {
    parameters.required("count", t.count);
    parameters.keyword_only();
    parameters.optional("truncate", t.truncate);
    parameters.optional("keep_lost", t.keep_lost);
  }

  static void check(T& t) { check_between(static_cast<double>(t.count), 1, 1e6, "count"); }

  static void bind(const T& t, BindContext& context) {
    context.require_unconditional();
    if (std::exchange(context.padding, t)) {
      reject("this transform can appear only once in the list");
    }
    context.changes_labels = true;
    context.last_batch_step = [t](std::span<SamplePlan> plans, std::size_t branch,
                                  Random /*random*/) {
      for (SamplePlan& plan : plans) {
        limit_instances(t, plan, plan.branches[branch].labels);
      }
    };
  }

 private:
  static void limit_instances(const T& t, const SamplePlan& plan, Labels& labels) {
    if (std::cmp_less_equal(labels.instances(), t.count)) {
      return;
    }
    if (!t.truncate) {
      fail(
          "{}: the sample has {}, but the count of PadInstances is {}. Raise count, or pass "
          "truncate=True",
          describe_sample(plan), counted(labels.instances(), "instance"), t.count);
    }
    labels.keep_first(static_cast<std::size_t>(t.count));
  }
};

template struct Registered<transforms::PadInstances>;

}  // namespace dlcache
