#include "dataset/pipeline.hpp"

#include <algorithm>

#include "render/sample.hpp"
#include "store/schema.hpp"

namespace dlcache {
namespace {

using From = Output::From;

/// The streams of a sample's random numbers from 0 up belong to its transforms.
constexpr std::uint64_t kBatchStepsStream = UINT64_MAX - 2;

/// Returns whether the field's values are small, raw and of one size.
bool is_plain(const Field& field) {
  const std::size_t bytes = is_ragged(field) ? 0 : byte_size(field.dtype, field.shape);
  return field.codec == Codec::raw && bytes > 0 && !is_large(field, bytes);
}

/// Returns how many times as large as the branch's first image this one is.
std::int64_t scale_within(const BranchPlan& branch, const ImagePlan& image, const Field& field) {
  const std::int64_t scale = image.height() / std::max<std::int64_t>(branch.height(), 1);
  if (image.height() != scale * branch.height() || image.width() != scale * branch.width()) {
    fail(
        "transforms move all images and masks of a sample together, but field {} has the height "
        "and width ({}, {}) and the first such field has ({}, {}). Each must have the size of the "
        "first, or a whole multiple of it. Rebuild the cache with such sizes, or use `fields` to "
        "select fields and to list the smallest first",
        quote(field.name), image.height(), image.width(), branch.height(), branch.width());
  }
  return scale;
}

/// A window is measured in the first raster field of the cache, which need not be loaded.
void require_size_of_first_stored(const SamplePlan& plan, const BranchPlan& branch) {
  const std::vector<Field>& fields = plan.cache->manifest().fields;
  const auto first = std::ranges::find_if(fields, is_raster);
  const Extents shape =
      plan.cache->value(plan.record, static_cast<std::size_t>(first - fields.begin())).shape();
  if (!branch.images.empty() && branch.height() != shape[0]) {
    fail("the windows are measured in pixels of field {}, so list that field first in `fields`",
         quote(first->name));
  }
}

/// Runs `body`, and names the sample in any Error. While a sample is planned, the fault is its own.
template <typename Body>
void while_planning(const SamplePlan& plan, const Body& body) {
  try {
    body();
  } catch (const Error& error) {
    fail("{}: {}", describe_sample(plan), error.what());
  }
}

}  // namespace

Pipeline::Pipeline(std::shared_ptr<const DatasetImpl> impl, std::span<const std::string> fields,
                   const std::vector<Transform>& transforms, bool with_matrix)
    : impl_(std::move(impl)) {
  const ViewSchema* view = impl_->mapping.get();
  std::vector<const Field*> loaded;
  for (const std::string& name : fields) {
    loaded.push_back(&impl_->fields()[find_field(impl_->fields(), name)]);
  }
  BindContext start(impl_->cache->manifest(), view, loaded);
  start.render_array = render_array;
  if (view != nullptr) {
    frames_ = static_cast<std::size_t>(view->frames.value_or(1));
    window_fills_ = view->has_windows ? start.crop_to_windows() : Fills();
    start.is_random = view->is_random;
  }

  // Binding the first view tells how many there are.
  std::vector<BindContext> contexts;
  while (contexts.empty() || contexts.size() < contexts[0].views) {
    BindContext& context = contexts.emplace_back(start);
    context.view_number = contexts.size() - 1;
    SampleStep step = context.bind(transforms);
    branches_.push_back(
        {std::move(step), context.all_batch_steps(), context.needs_one_size, context.padding});
    is_random_ |= context.is_random;
    mixes_ |= context.samples > 1;
    sets_targets_ |= context.sets_targets;
    pairs_samples_ |= context.pairs_samples;
    calls_back_ |= context.calls_back;
    if (with_matrix && context.bends) {
      reject(
          "matrix=True cannot be used with ElasticTransform, GridDistortion or a transform of your "
          "own that may move pixels, because no matrix describes them. Remove the transform, or "
          "turn `matrix` off");
    }
  }
  has_views_ = contexts[0].views > 0;
  const bool changes_labels = std::ranges::any_of(contexts, &BindContext::changes_labels);
  for (std::size_t i = 0; i < contexts.size(); ++i) {
    if (with_matrix) {
      contexts[i].added_outputs.push_back(
          {fields::array("matrix", DType::float32, {3, 3}), From::matrix});
    }
    add_outputs(loaded, contexts[i], i, changes_labels);
    add_transform_outputs(contexts[i], i);
  }
  stored_values_ =
      static_cast<std::size_t>(std::ranges::count(outputs_, From::stored, &Output::from));
}

Pipeline::ViewArrays Pipeline::view_arrays() const {
  ViewArrays arrays;
  for (const Output& output : outputs_) {
    for (const std::string& name : {output.field.name, output.offsets}) {
      if (!output.view_suffix.empty() && !name.empty()) {
        auto& names = arrays[name.substr(0, name.size() - output.view_suffix.size())];
        names.resize(branches_.size());
        names[output.branch] = name;
      }
    }
  }
  return arrays;
}

Output Pipeline::describe_field(const Field& field, std::size_t branch, bool per_view) const {
  const ViewSchema* view = impl_->mapping.get();
  const std::string suffix = per_view ? fmt::format(".{}", branch) : "";
  Output output{.field = field,
                .branch = branch,
                .view_suffix = suffix,
                .frames = view != nullptr ? view->frames : std::nullopt,
                .is_track = view != nullptr && view->tracks.contains(field.name)};
  output.field.name += suffix;
  if (const auto& padding = branches_[branch].padding) {
    output.padded_instances = padding->count;
  }
  if (output.is_track || is_raster(field) || field.shape.empty() || field.shape[0] != kRagged) {
    return output;
  }
  const char* of_instances = output.padded_instances ? "instance_counts" : "instance_offsets";
  output.offsets = (field.per_instance ? of_instances : field.name + "_offsets") + suffix;
  return output;
}

void Pipeline::add_outputs(std::span<const Field* const> loaded, const BindContext& context,
                           std::size_t branch, bool changes_labels) {
  const auto classes = context.shared_classes();
  std::map<From, std::size_t> counts;
  for (const Field* field : loaded) {
    const bool is_planned = is_raster(*field) || (changes_labels && is_annotation(*field));
    const bool is_shared =
        !mixes_ && !field->per_instance &&
        (field->kind == Kind::label || (field->kind == Kind::target && !sets_targets_));
    const bool per_view = has_views_ && is_planned && !is_shared;
    Output output = describe_field(*field, branch, per_view);
    output.stored_number = static_cast<std::size_t>(field - impl_->fields().data());
    if (is_planned) {
      output.from = is_raster(*field) ? From::image : From::labels;
    } else if (output.stored_number >= impl_->cache->manifest().fields.size()) {
      output.from = From::location;
    } else if (!output.is_track && is_plain(*field)) {
      output.from = From::column;
    }
    output.number = counts[output.from]++;
    output.box_options = context.box_format.value_or(output.box_options);
    if (output.from == From::image) {
      context.formats[output.number].apply_to(output);
    } else if (field->kind == Kind::label && !field->per_instance && classes) {
      output.field.dtype = DType::float32;
      output.field.shape = {*classes};
    }
    if (is_planned) {
      branches_[branch].inputs.emplace_back(output).field.name = field->name;
    }
    if ((branch == 0 || per_view) && context.delivers(*field)) {
      outputs_.push_back(std::move(output));
    }
  }
}

void Pipeline::add_transform_outputs(const BindContext& context, std::size_t branch) {
  for (const Output& added : context.added_outputs) {
    Output& output = outputs_.emplace_back(describe_field(added.field, branch, has_views_));
    output.from = added.from;
    output.number = added.number;
    output.replaces = added.replaces;
    output.polygon_options = added.polygon_options;
    output.keypoint_options = added.keypoint_options;
    output.keypoint_map = added.keypoint_map;
  }
}

void Pipeline::locate(SamplePlan& plan, std::int64_t index, std::size_t frame,
                      const Random& draws) const {
  plan.index = index;
  plan.location = impl_->mapping ? impl_->mapping->locate(impl_->number(index),
                                                          static_cast<std::int64_t>(frame),
                                                          location_stream(draws))
                                 : FrameLocation{index};
  plan.cache = impl_->cache.get();
  plan.record = impl_->stored().find(plan.location.row);
  plan.may_be_mixed = mixes_;
}

ValueSlice Pipeline::find_value(const SamplePlan& plan, const Output& output) const {
  // Labels are read at once, so they cannot wait for the batch's reads.
  Reads* reads = output.from == From::labels ? nullptr : plan.reads;
  if (!output.is_track) {
    return {plan.cache->value(plan.record, output.stored_number, reads)};
  }
  const std::int64_t first = plan.location.sequence.start;
  return {plan.cache->value(impl_->stored().find(first), output.stored_number, reads),
          plan.location.row - first};
}

void Pipeline::load_stored_values(const SamplePlan& plan) const {
  for (const Output& output : outputs_) {
    if (output.from == From::stored) {
      plan.stored_values[output.number] = find_value(plan, output);
    }
  }
}

void Pipeline::load_branch(const SamplePlan& plan, std::size_t number, BranchPlan& branch,
                           bool is_own) const {
  const Branch& own = branches_[number];
  branch.index = plan.index;
  branch.reads = plan.reads;
  for (const Output& input : own.inputs) {
    if (input.from == From::labels) {
      branch.labels.add(input.field, find_value(plan, input));
      continue;
    }
    const Field& field = plan.cache->manifest().fields[input.stored_number];
    PixelSource source{find_value(plan, input).value};
    if (is_own && has_views_ && field.codec != Codec::raw) {
      source.shared = {&plan, input.stored_number};
    }
    ImagePlan& image = branch.images.emplace_back(source, field);
    if (own.needs_one_size && branch.images.size() > 1) {
      image.scale = scale_within(branch, image, field);
    }
  }
  if (own.padding && own.padding->keep_lost) {
    branch.labels.keep_lost();
  }
  if (own.needs_one_size) {
    // What is outside the image would otherwise be moved onto padding, or onto another sample.
    branch.labels.clip(branch.frame(), Labels::Boxes::as_given);
  }
  branch.labels.forget_cuts();
  if (plan.location.window) {
    require_size_of_first_stored(plan, branch);
    branch.crop_to_window(*plan.location.window, window_fills_);
  }
}

void Pipeline::plan_branch(const SampleRequest& request, std::size_t number,
                           std::span<SamplePlan> frames) const {
  ClipChoices choices;
  for (std::size_t frame = 0; frame < frames.size(); ++frame) {
    const auto partner = [&](Random random) {
      SamplePlan other;
      other.reads = frames[frame].reads;
      locate(other, request.pick_partner(random), frame, random);
      BranchPlan branch;
      branch.choices = &choices;
      while_planning(other, [&] { load_branch(other, number, branch, false); });
      return branch;
    };
    BranchPlan& branch = frames[frame].branches[number];
    branch.choices = &choices;
    choices.next = 0;
    while_planning(frames[frame], [&] {
      load_branch(frames[frame], number, branch, true);
      branches_[number].step(branch, request.draws, std::cref(partner));
    });
    branch.choices = nullptr;
  }
}

void Pipeline::plan_sample(BatchPlan& batch, std::size_t number, const SampleRequest& request,
                           Reads* reads) const {
  const auto frames = batch.samples().subspan(number * frames_, frames_);
  for (std::size_t frame = 0; SamplePlan& plan : frames) {
    plan.reads = reads;
    locate(plan, request.index, frame++, request.draws);
    while_planning(plan, [&] { load_stored_values(plan); });
  }
  for (std::size_t branch = 0; branch < branches_.size(); ++branch) {
    plan_branch(request, branch, frames);
  }
}

void Pipeline::run_batch_steps(BatchPlan& batch, const Random& first_draws) const {
  const Random draws = first_draws.branch(kBatchStepsStream);
  for (std::size_t number = 0; number < branches_.size(); ++number) {
    for (std::uint64_t i = 0; const BatchStep& step : branches_[number].batch_steps) {
      step(batch.samples(), number, draws.branch(i++));
    }
  }
}

BatchPlan Pipeline::plan(std::size_t count,
                         const std::function<SampleRequest(std::size_t)>& request,
                         Reads* reads) const {
  BatchPlan batch = empty_plan(count);
  for (std::size_t i = 0; i < count; ++i) {
    plan_sample(batch, i, request(i), reads);
  }
  run_batch_steps(batch, request(0).draws);
  return batch;
}

void Pipeline::request_all_reads(std::int64_t index, Reads& reads) const {
  const ViewMapping* view = impl_->mapping.get();
  const std::vector<FrameLocation> locations = view != nullptr
                                                   ? view->possible_locations(impl_->number(index))
                                                   : std::vector{FrameLocation{index}};
  BatchPlan batch(locations.size(), branches_.size(), stored_values_);
  for (std::size_t i = 0; SamplePlan& plan : batch.samples()) {
    plan.location = locations[i++];
    plan.cache = impl_->cache.get();
    plan.record = impl_->stored().find(plan.location.row);
    plan.reads = &reads;
    load_stored_values(plan);
    for (std::size_t number = 0; number < branches_.size(); ++number) {
      load_branch(plan, number, plan.branches[number], true);
    }
    request_reads(outputs_, plan);
  }
}

}  // namespace dlcache
