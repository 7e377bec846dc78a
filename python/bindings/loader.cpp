#include <functional>
#include <mutex>

#include "base/arrays.hpp"
#include "base/machine.hpp"
#include "bindings.hpp"
#include "fork_barrier.hpp"
#include "loader/engine.hpp"
#include "loader/options.hpp"
#include "pinned_pool.hpp"
#include "step_workers.hpp"

namespace dlcache::python {
namespace {

template <typename T>
T* pointer_at(std::uintptr_t address) {
  return reinterpret_cast<T*>(address);  // NOLINT(performance-no-int-to-ptr): torch gives integers.
}

void bind_upload(nb::module_& module) {
  nb::class_<Upload>(module, "Upload")
      .def("device", &Upload::device)
      .def("arrays",
           [](const Upload& self) {
             nb::list arrays;
             for (const ArrayLayout& array : self.arrays()) {
               arrays.append(
                   nb::make_tuple(array.name, name_of(array.dtype), array.shape, array.strides));
             }
             return arrays;
           })
      .def("deliver", [](const Upload& self, const std::vector<std::uintptr_t>& addresses,
                         std::uintptr_t stream) {
        std::vector<void*> destinations(addresses.size());
        std::ranges::transform(addresses, destinations.begin(), pointer_at<void>);
        without_gil([&] { self.deliver(destinations, pointer_at<void>(stream)); });
      });
}

/// A sampler's weights or indices, or the sizes of a batch sampler's batches. They would be slow as
/// JSON.
using Numbers = std::optional<InputArray>;

template <typename T>
std::span<const T> span_of(const InputArray& numbers) {
  return {static_cast<const T*>(numbers.data()), numbers.nbytes() / sizeof(T)};
}

void fill(Sampler& sampler, const Numbers& numbers) {
  const auto assign = [&]<typename T>(std::vector<T>& list) {
    const auto given = span_of<T>(*numbers);
    list.assign(given.begin(), given.end());
  };
  if (auto* weighted = std::get_if<samplers::Weighted>(&sampler); weighted != nullptr && numbers) {
    assign(weighted->weights);
  } else if (numbers) {
    assign(std::get<std::vector<std::int64_t>>(sampler));
  }
}

/// The sizes add up to the number of indices.
BatchSampler split_into_batches(const InputArray& indices, const InputArray& sizes) {
  BatchSampler batches;
  batches.reserve(sizes.size());
  auto first = span_of<std::int64_t>(indices).begin();
  for (const std::int64_t size : span_of<std::int64_t>(sizes)) {
    batches.emplace_back(first, first + size);
    first += size;
  }
  return batches;
}

void check_sampler(std::string_view json, const Numbers& numbers) {
  OrderOptions options;
  fill(options.sampler.emplace(read_sampler(parse_json(json, "the sampler"))), numbers);
  // The dataset is not known yet. The largest one suits any sampler that has no weights.
  const Order checked(std::move(options),
                      numbers ? static_cast<std::int64_t>(numbers->size()) : kMaxBytes);
}

class PythonLoader {
 public:
  PythonLoader(std::string_view config, const std::optional<Dataset>& dataset,
               const Numbers& numbers, const Numbers& sizes, std::string_view collation,
               const StepWorkersHandle* steps)
      : loader_(without_gil([&] {
          const Json json = parse_json(config, "the configuration");
          LoaderOptions options = read_options(json);
          if (options.sampler) {
            fill(*options.sampler, numbers);
          }
          if (numbers && sizes) {
            options.batch_sampler = split_into_batches(*numbers, *sizes);
          }
          if (steps != nullptr) {
            steps->workers->attach(options.transforms);
          }
          options.allocate_pinned = [this](std::size_t bytes) { return pinned_.take(bytes); };
          return Engine(dataset ? *dataset : read_dataset(json), std::move(options),
                        parse_name<Collation>(collation, "collation"));
        })) {}

  /// Runs `body` without the GIL, and with no other Python thread inside the loader.
  template <typename Body>
  auto use(const Body& body) {
    const WithoutGil released;
    const ForkBarrier barrier;
    const std::scoped_lock lock(mutex_);
    return body(loader_);
  }

  /// An iterator's next batch, or without one a copy of the batch that comes next; with its epoch's
  /// number and first position. None at the epoch's end. It handles signals meanwhile.
  nb::object fetch(std::optional<IteratorId> id) {
    constexpr std::chrono::milliseconds kBetweenSignals(50);
    std::optional<Delivery> delivery;
    const auto attempt = [&](Engine& loader) {
      const bool ready = id ? loader.wait(*id, kBetweenSignals) : loader.wait(kBetweenSignals);
      if (ready) {
        delivery = id ? loader.next(*id) : loader.peek();
      }
      return ready;
    };
    while (!use(attempt)) {
      if (PyErr_CheckSignals() != 0) {
        throw nb::python_error();
      }
    }
    if (!delivery) {
      return nb::none();
    }
    nb::list batches;
    for (const StagedBatch& batch : delivery->batches) {
      batches.append(to_python(batch));
    }
    return nb::make_tuple(delivery->epoch, delivery->positions.start, batches);
  }

  nb::tuple redraw(std::int64_t epoch, std::int64_t position, std::uint64_t attempt) {
    return to_python(use([&](Engine& loader) { return loader.redraw(epoch, position, attempt); }));
  }

  /// Takes each name's arrays, which have one dtype, and the indices of their samples.
  nb::tuple collate(const std::vector<std::pair<std::string, std::vector<InputArray>>>& named,
                    const std::vector<std::int64_t>& indices) {
    return to_python(use([&](Engine& loader) {
      std::vector<ArrayValues> arrays;
      for (const auto& [name, values] : named) {
        ArrayValues& array = arrays.emplace_back();
        std::ranges::transform(values, std::back_inserter(array.values), view_of);
        array.output = loader.resolved().mapped_output(name);
        array.output.field.dtype = array.values.at(0).dtype;
      }
      return loader.collate(arrays, indices);
    }));
  }

  void add_pinned(nb::object owner, std::uintptr_t address, std::size_t size,
                  std::size_t lifetime) {
    pinned_.add(std::move(owner), {pointer_at<std::byte>(address), size}, lifetime);
  }

  void close() {
    use([](Engine& loader) { loader.close(); });
    pinned_.clear();
  }

 private:
  /// The host's arrays, each with whether it stands for bfloat16 and its owner from the pool; and
  /// the uploads.
  nb::tuple to_python(const StagedBatch& batch) {
    nb::dict arrays;
    for (const auto& [name, array] : batch.host) {
      const nb::object owner = pinned_.claim(array.data);
      arrays[nb::str(name.data(), name.size())] =
          nb::make_tuple(to_numpy(array, owner), array.dtype == DType::bfloat16, owner);
    }
    return nb::make_tuple(arrays, nb::cast(batch.uploads, nb::rv_policy::copy));
  }

  PinnedPool pinned_;
  std::mutex mutex_;
  Engine loader_;
};

/// A method of Engine, or a function that takes one, as a method of the Python class.
template <auto kMethod, typename... Arguments>
auto forward(PythonLoader& self, Arguments... arguments) {
  return self.use([&](Engine& loader) { return std::invoke(kMethod, loader, arguments...); });
}

/// Those that this rank takes in an epoch.
std::int64_t count_samples(const Engine& loader) {
  std::int64_t count = 0;
  for (std::int64_t batch = 0; batch < loader.size(); ++batch) {
    count += loader.resolved().order->positions(batch).size();
  }
  return count;
}

std::uint64_t seed_of(const Engine& loader) { return loader.resolved().options.seed.value_or(0); }

std::vector<std::pair<std::string, std::vector<std::string>>> view_arrays(const Engine& loader) {
  const Pipeline::ViewArrays arrays = loader.resolved().pipeline.view_arrays();
  return {arrays.begin(), arrays.end()};
}

/// Returns the names of a batch's arrays. A string's offsets are not among them.
std::vector<std::string> array_names(const Engine& loader) {
  std::vector<std::string> names = {"index"};
  for (const Output& output : loader.resolved().pipeline.outputs()) {
    names.push_back(output.field.name);
    if (!output.offsets.empty() && output.field.kind != Kind::text &&
        output.field.kind != Kind::bytes) {
      names.push_back(output.offsets);
    }
  }
  return names;
}

/// Returns JSON with the stored dtype of each image, and the scale and the bias that it is given.
std::string describe_images(const Engine& loader) {
  Json images = Json::object();
  for (const Output& output : loader.resolved().pipeline.outputs()) {
    if (output.field.kind == Kind::image) {
      images[output.field.name] = {
          {"dtype", name_of(output.stored_dtype)}, {"scale", output.scale}, {"bias", output.bias}};
    }
  }
  return dump_json(images);
}

/// Returns the offsets that a batch has for each of a map's names, or "" for one that is stacked.
std::vector<std::string> offsets_of(const Engine& loader, const std::vector<std::string>& names) {
  std::vector<std::string> offsets(names.size());
  std::ranges::transform(names, offsets.begin(), [&](const std::string& name) {
    return loader.resolved().mapped_output(name).offsets;
  });
  return offsets;
}

/// The epoch that an iterator will run, unless it has started.
std::optional<std::int64_t> starting_epoch(const Engine& loader, IteratorId id) {
  const EpochTracker::Cursor* cursor = loader.tracker().find(id);
  return cursor == nullptr || cursor->order ? std::nullopt
                                            : std::optional(loader.tracker().next().epoch);
}

/// What all ranks must agree on for an iterator, as JSON. Null unless it is about to use up an
/// epoch.
std::string describe_place(const Engine& loader, IteratorId id) {
  const EpochTracker::Cursor* cursor = loader.tracker().find(id);
  if (cursor == nullptr || !loader.tracker().began_at_next(*cursor)) {
    return "null";
  }
  const ResolvedConfig& resolved = loader.resolved();
  const Checkpoint& place = cursor->place;
  const bool varies = resolved.varies;
  return dump_json({{"epoch", varies ? place.epoch : 0},
                    {"first batch", place.step.batch - cursor->taken},
                    {"number of earlier passes over the epoch", varies ? place.repeat : 0},
                    {"seed", varies ? resolved.options.seed.value_or(0) : 0}});
}

}  // namespace

void bind_loader(nb::module_& module) {
  ForkBarrier::install();
  bind_upload(module);
  module.def("check_sampler", check_sampler, nb::arg(), nb::arg().none());
  module.def("share_cores", share_cores);
  module.def("cores_for_this_rank", [] { return cores_for_this_rank(); });
  module.def("dataset_of", [](std::string_view config) {
    return without_gil([&] { return read_dataset(parse_json(config, "the configuration")); });
  });
  nb::class_<PythonLoader>(module, "Loader")
      .def(nb::init<std::string_view, const std::optional<Dataset>&, const Numbers&, const Numbers&,
                    std::string_view, const StepWorkersHandle*>(),
           nb::arg(), nb::arg().none(), nb::arg().none(), nb::arg().none(), nb::arg(),
           nb::arg().none())
      .def("open", &forward<&Engine::open>)
      .def("drop", &forward<&Engine::drop, IteratorId>)
      .def("starting_epoch", &forward<&starting_epoch, IteratorId>)
      .def("describe_place", &forward<&describe_place, IteratorId>)
      .def("fetch", &PythonLoader::fetch, nb::arg().none())
      .def("samples", &forward<&count_samples>)
      .def("indices", &forward<&Engine::indices>)
      .def("redraw", &PythonLoader::redraw)
      .def("collate", &PythonLoader::collate)
      .def("seed", &forward<&seed_of>)
      .def("view_arrays", &forward<&view_arrays>)
      .def("array_names", &forward<&array_names>)
      .def("describe_images", &forward<&describe_images>)
      .def("offsets_of", &forward<&offsets_of, const std::vector<std::string>&>)
      .def("charge",
           [](PythonLoader& self, double python, double upload, double patience) {
             return self.use([&](Engine& loader) {
               loader.charge(python, upload);
               return loader.starvation_warning(patience);
             });
           })
      .def("config", &forward<&Engine::config, bool>)
      .def("dataset", &forward<&Engine::dataset>)
      .def("size", &forward<&Engine::size>)
      .def("state_dict", &forward<&Engine::state_dict>)
      .def("load_state_dict", &forward<&Engine::load_state_dict, std::string_view>)
      .def("stats", &forward<&Engine::stats, bool>)
      .def(
          "set_sampler",
          [](PythonLoader& self, const InputArray& indices, const Numbers& sizes) {
            self.use([&](Engine& loader) {
              if (sizes) {
                loader.set_sampler({}, split_into_batches(indices, *sizes));
              } else {
                Sampler sampler;
                fill(sampler, indices);
                loader.set_sampler(std::move(sampler), {});
              }
            });
          },
          nb::arg(), nb::arg().none())
      .def("set_epoch", &forward<&Engine::set_epoch, std::int64_t>)
      .def("add_pinned", &PythonLoader::add_pinned)
      .def("close", &PythonLoader::close)
      .def(
          "set_transforms",
          [](PythonLoader& self, std::string_view json, const StepWorkersHandle* steps) {
            std::vector<Transform> transforms = read_transforms(json);
            if (steps != nullptr) {
              steps->workers->attach(transforms);
            }
            forward<&Engine::set_transforms>(self, transforms);
          },
          nb::arg(), nb::arg().none());
}

}  // namespace dlcache::python
