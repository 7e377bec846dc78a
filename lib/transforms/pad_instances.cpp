#include "transforms/traits.hpp"

namespace dlcache {

template <>
struct TransformTraits<transforms::PadInstances> {
  using T = transforms::PadInstances;
  static constexpr const char* kName = "PadInstances";
  static constexpr const char* kDoc = R"(
Stacks per-instance fields as batch x `count` x ..., and adds "instance_counts".

Padding is 0, or -1 for labels. A sample with too many instances is an error, unless `truncate`.
With `keep_lost`, an instance whose box leaves the image keeps its row, with an empty box.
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
      reject("it can be given only once");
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
      fail("{}: it has {} instances, and PadInstances has room for {}. Raise that, or set truncate",
           describe_sample(plan), labels.instances(), t.count);
    }
    labels.keep_first(static_cast<std::size_t>(t.count));
  }
};

template struct Registered<transforms::PadInstances>;

}  // namespace dlcache
