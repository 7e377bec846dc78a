// What the file of a transform defines. docs/architecture.md has an example.
#pragma once

#include "transforms/catalog.hpp"
#include "transforms/checks.hpp"
#include "transforms/draws.hpp"

namespace dlcache {

/// The file of a transform T specialises this with the static members below, and then ends with
/// `template struct Registered<T>;`.
///
///   kName                         Its name in Python and JSON.
///   kDoc                          The docstring of its Python class.
///   list(Parameters&, T&)         Lists its parameters.
///   check(T&)                     Refuses wrong parameters, and expands short forms.
///   bind(const T&, BindContext&)  Runs once for each loader. It returns the function that plans
///                                 each sample, or nothing if it only changes the context.
///
/// That function takes (BranchPlan&), (BranchPlan&, Random), or all the arguments of a SampleStep.
/// It must copy what it needs from the transform, and must not refer to the context.
template <typename T>
struct TransformTraits;

template <typename T>
SampleStep bind_with_traits(const Transform& transform, BindContext& context) {
  using Traits = TransformTraits<T>;
  const T& t = std::get<T>(transform);
  using Function = decltype(Traits::bind(t, context));
  if constexpr (std::is_void_v<Function>) {
    Traits::bind(t, context);
    return [](BranchPlan&, Random, const PartnerSampler&) {};
  } else if constexpr (std::is_same_v<Function, SampleStep>) {
    return Traits::bind(t, context);  // It only runs others, which say whether they are random.
  } else {
    constexpr bool kIsFixed = std::is_invocable_v<Function, BranchPlan&>;
    context.is_random |= !kIsFixed;
    return [function = Traits::bind(t, context)](BranchPlan& plan, [[maybe_unused]] Random random,
                                                 [[maybe_unused]] const PartnerSampler& partner) {
      plan.transform = Traits::kName;
      if constexpr (kIsFixed) {
        function(plan);
      } else if constexpr (std::is_invocable_v<Function, BranchPlan&, Random>) {
        function(plan, random);
      } else {
        function(plan, random, partner);
      }
    };
  }
}

template <typename T>
TransformType Registered<T>::type() {
  using Traits = TransformTraits<T>;
  return {Traits::kName, Traits::kDoc,
          [](Parameters& parameters, Transform& t) { Traits::list(parameters, std::get<T>(t)); },
          [](Transform& t) { Traits::check(std::get<T>(t)); }, bind_with_traits<T>};
}

}  // namespace dlcache
