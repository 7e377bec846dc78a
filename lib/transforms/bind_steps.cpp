// This part of BindContext chains steps, and decides which run for a sample, a view or a batch.
#include <utility>

#include "transforms/bind_context.hpp"
#include "transforms/catalog.hpp"

namespace dlcache {
namespace {

/// Runs the first `count` steps.
void run_steps(std::span<const SampleStep> steps, std::size_t count, BranchPlan& plan,
               Random random, const PartnerSampler& fresh) {
  for (std::size_t i = 0; i < count; ++i) {
    const auto partner = [&](Random draws) {
      BranchPlan other = fresh(draws.branch(0));
      run_steps(steps, i, other, draws.branch(1), fresh);
      return other;
    };
    steps[i](plan, random.branch(i), std::cref(partner));
  }
}

/// Returns a batch step that runs a sample's step on each of the batch's plans.
BatchStep for_whole_batch(SampleStep step, std::size_t frames) {
  return [step = std::move(step), frames](std::span<SamplePlan> plans, std::size_t number,
                                          Random random) {
    ClipChoices choices;
    for (std::size_t i = 0; i < plans.size(); ++i) {
      choices.points.resize(i % frames == 0 ? 0 : choices.points.size());
      choices.next = 0;
      BranchPlan& branch = plans[i].branches[number];
      branch.choices = &choices;
      naming_sample(plans[i], [&] { step(branch, random.branch(i / frames), {}); });
      branch.choices = nullptr;
    }
  };
}

}  // namespace

void BindContext::add_batch_step(BatchStep step) {
  require_unconditional();
  if (views == 0) {
    batch_steps_.push_back(std::move(step));
    return;
  }
  batch_steps_.emplace_back(
      [step = std::move(step)](std::span<SamplePlan> plans, std::size_t number, Random random) {
        step(plans, number, random.branch(number));
      });
}

std::vector<BatchStep> BindContext::all_batch_steps() const {
  std::vector<BatchStep> steps = batch_steps_;
  if (last_batch_step) {
    steps.push_back(last_batch_step);
  }
  return steps;
}

SampleStep BindContext::bind_one(const Transform& transform) {
  if (has_results) {
    reject("no transform can come after one that returns something other than the images");
  }
  const bool follows_batch_step = !batch_steps_.empty();
  SampleStep step = bind_transform(transform, *this);
  // A list's own members are placed by this function too.
  if (conditional_ || std::holds_alternative<transforms::Compose>(transform) ||
      std::holds_alternative<transforms::MultiView>(transform)) {
    return step;
  }
  if (follows_batch_step) {
    add_batch_step(for_whole_batch(std::move(step), frames()));
    return [](BranchPlan&, Random, const PartnerSampler&) {};
  }
  if (views == 0) {
    return step;
  }
  return [step = std::move(step), number = view_number](BranchPlan& plan, Random random,
                                                        const PartnerSampler& partner) {
    step(plan, random.branch(number), partner);
  };
}

SampleStep BindContext::bind(const std::vector<Transform>& transforms) {
  std::vector<SampleStep> steps;
  steps.reserve(transforms.size());
  for (const Transform& transform : transforms) {
    steps.push_back(bind_one(transform));
  }
  return [steps = std::move(steps)](BranchPlan& plan, Random random, const PartnerSampler& fresh) {
    run_steps(steps, steps.size(), plan, random, fresh);
  };
}

SampleStep BindContext::bind_conditionally(const std::vector<Transform>& transforms) {
  const bool before = std::exchange(conditional_, true);
  SampleStep step = bind(transforms);
  conditional_ = before;
  return step;
}

}  // namespace dlcache
