#include <algorithm>
#include <utility>

#include "transforms/instance_checks.hpp"
#include "transforms/traits.hpp"

namespace dlcache {

template <>
struct TransformTraits<transforms::SelectInstance> {
  using T = transforms::SelectInstance;
  static constexpr const char* kName = "SelectInstance";
  static constexpr const char* kDoc = R"(
Keeps only instance number `instances[i]` of sample i.

With a subset that repeats each image, this gives a sample for each instance. Instances are
counted after the earlier steps, where crops and warps drop some unless there is a
`PadInstances(keep_lost=True)`.
)";

  static void list(Parameters& parameters, T& t) { parameters.required("instances", t.instances); }

  static void check(T& t) {
    if (std::ranges::any_of(t.instances, [](std::int64_t number) { return number < 0; })) {
      reject("instances must not be negative");
    }
  }

  static auto bind(const T& t, BindContext& context) {
    require_loaded_boxes(context);
    return [t](BranchPlan& plan) { select(t, plan.index, plan.labels); };
  }

 private:
  static void select(const T& t, std::int64_t index, Labels& labels) {
    if (index >= std::ssize(t.instances)) {
      fail("SelectInstance lists the instances of only {} samples", t.instances.size());
    }
    const std::int64_t wanted = t.instances[static_cast<std::size_t>(index)];
    if (std::cmp_greater_equal(wanted, labels.instances())) {
      fail("SelectInstance asks for instance {}, but there are only {}", wanted,
           labels.instances());
    }
    std::int64_t next = 0;
    labels.keep_if([&](const InstanceFacts& /*facts*/) { return next++ == wanted; });
  }
};

template struct Registered<transforms::SelectInstance>;

}  // namespace dlcache
