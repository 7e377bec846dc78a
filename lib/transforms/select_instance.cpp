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
Keeps one chosen instance of each sample, and drops the others.

Use it with a subset that repeats each image once for each of its instances, to get one sample
for each instance. The loader must load a boxes field.

Instances are numbered as they are at this point in the list. An earlier crop or warp can drop
instances and so change the numbers, unless the list also has `PadInstances(keep_lost=True)`.

Args:
    instances: For each sample of the dataset, the index of the instance to keep, counted from
        0.
)";

  static void list(Parameters& parameters, T& t) { parameters.required("instances", t.instances); }

  static void check(T& t) {
    if (std::ranges::any_of(t.instances, [](std::int64_t number) { return number < 0; })) {
      reject("instances must not contain negative numbers");
    }
  }

  static auto bind(const T& t, BindContext& context) {
    require_loaded_boxes(context);
    return [t](BranchPlan& plan) { select(t, plan.index, plan.labels); };
  }

 private:
  static void select(const T& t, std::int64_t index, Labels& labels) {
    if (index >= std::ssize(t.instances)) {
      fail("SelectInstance needs an entry in `instances` for every sample, but it has only {}",
           t.instances.size());
    }
    const std::int64_t wanted = t.instances[static_cast<std::size_t>(index)];
    if (std::cmp_greater_equal(wanted, labels.instances())) {
      fail("SelectInstance cannot select instance {}, because the sample has {}", wanted,
           counted(labels.instances(), "instance"));
    }
    std::int64_t next = 0;
    labels.keep_if([&](const InstanceFacts& /*facts*/) { return next++ == wanted; });
  }
};

template struct Registered<transforms::SelectInstance>;

}  // namespace dlcache
