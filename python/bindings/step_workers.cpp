#include "step_workers.hpp"

#include <nanobind/stl/tuple.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <thread>

#include "base/arrays.hpp"
#include "base/fork.hpp"
#include "base/stopwatch.hpp"
#include "base/thread_pool.hpp"
#include "bindings.hpp"
#include "dataset/pipeline.hpp"
#include "transforms/catalog.hpp"

namespace dlcache::python {
namespace {

/// A process that the worker has forked may hold its socket open, so its end is also polled for.
constexpr std::chrono::milliseconds kBetweenChecks(200);

/// Binds transforms as a loader would, and returns the dtype and the channels of each image.
std::vector<std::pair<std::string, std::int64_t>> image_formats(
    const Dataset& dataset, const std::vector<std::string>& fields, std::string_view json) {
  std::vector<Transform> transforms = read_transforms(json);
  std::make_shared<StepWorkers>(std::vector<StepWorkers::Handles>(), 0)->attach(transforms);
  const Pipeline pipeline(DatasetImpl::of(dataset), fields, transforms, false);
  std::vector<std::pair<std::string, std::int64_t>> formats;
  for (const Output& output : pipeline.outputs()) {
    if (output.field.kind == Kind::image) {
      formats.emplace_back(name_of(output.field.dtype), output.field.shape[2]);
    }
  }
  return formats;
}

/// A worker calls this, so that it ends with its parent even in the middle of a step.
void exit_with_parent(pid_t parent) {
  start_thread("dlcache-watch", [parent] {
    while (::getppid() == parent) {
      std::this_thread::sleep_for(kBetweenChecks);
    }
    ::_exit(1);
  }).detach();
}

}  // namespace

StepWorkers::Worker::Worker(const Handles& handles)
    : process(std::get<0>(handles)), socket(std::get<1>(handles)), file(std::get<2>(handles)) {}

StepWorkers::Worker::~Worker() {
  ::munmap(memory.data(), memory.size());
  ::close(socket);
  ::close(file);
}

void StepWorkers::Worker::reserve(std::size_t bytes) {
  if (bytes <= memory.size()) {
    return;
  }
  struct stat status = {};
  ::fstat(file, &status);
  const auto size = std::max(status.st_size, static_cast<off_t>(bytes));
  void* address = ::ftruncate(file, size) != 0
                      ? MAP_FAILED
                      : ::mmap(nullptr, static_cast<std::size_t>(size), PROT_READ | PROT_WRITE,
                               MAP_SHARED, file, 0);
  if (address == MAP_FAILED) {
    fail("cannot allocate {} of shared memory for the processes that run the Python transforms",
         human_bytes(bytes));
  }
  ::munmap(memory.data(), memory.size());
  memory = {static_cast<std::byte*>(address), static_cast<std::size_t>(size)};
}

std::optional<std::string> StepWorkers::Worker::ending() const {
  siginfo_t info = {};
  if (::waitid(P_PID, static_cast<id_t>(process), &info, WEXITED | WNOHANG | WNOWAIT) != 0) {
    return "ended";  // While SIGCHLD is ignored, no status is kept.
  }
  if (info.si_pid == 0) {
    return std::nullopt;
  }
  return fmt::format("{} {}",
                     info.si_code == CLD_EXITED ? "exited with status" : "was killed by signal",
                     info.si_status);
}

bool StepWorkers::Worker::exchange(std::array<std::uint64_t, 2>& place) const {
  if (::send(socket, place.data(), sizeof place, MSG_NOSIGNAL) < 0) {
    return false;
  }
  for (pollfd reply = {socket, POLLIN, 0}; ::poll(&reply, 1, kBetweenChecks.count()) <= 0;) {
    if (ending()) {
      return false;
    }
  }
  return ::recv(socket, place.data(), sizeof place, 0) == sizeof place;
}

StepWorkers::StepWorkers(const std::vector<Handles>& workers, std::size_t results)
    : owner_(::getpid()), workers_(workers.begin(), workers.end()) {
  buffers_->keep(results);
}

void StepWorkers::attach(std::vector<Transform>& transforms) {
  std::size_t segment = 0;
  attach(transforms, segment);
}

void StepWorkers::attach(std::vector<Transform>& transforms, std::size_t& segment) {
  const auto visit = [&]<typename T>(T& t) {
    if constexpr (std::is_same_v<T, transforms::Callback>) {
      t.function = std::bind_front(&StepWorkers::call, shared_from_this(), segment++);
    } else if constexpr (requires { t.transforms; }) {
      attach(t.transforms, segment);
    }
  };
  for (Transform& transform : transforms) {
    std::visit(visit, transform);
  }
}

void StepWorkers::close() {
  if (owner_ != ::getpid() || closed_.exchange(true)) {
    return;
  }
  for (const Worker& worker : workers_) {
    if (!worker.ending()) {
      ::kill(worker.process, SIGKILL);
    }
  }
  for (const Worker& worker : workers_) {
    while (::waitpid(worker.process, nullptr, 0) < 0 && errno == EINTR) {
    }
  }
  buffers_->keep(0);
}

StepWorkers::Worker& StepWorkers::take_worker() {
  // A thread returns to its last worker, whose memory is likely to be in that core's cache.
  thread_local std::size_t last = 0;
  while (true) {
    if (closed_ || owner_ != ::getpid()) {
      fail("the processes that ran the Python transforms have been stopped");
    }
    if (const std::scoped_lock lock(fork_safe_mutex()); !death_.empty()) {
      throw StepFailure(death_);
    }
    for (std::size_t tried = 0; tried < workers_.size(); ++tried, ++last) {
      if (Worker& worker = workers_[last % workers_.size()]; !worker.is_busy.exchange(true)) {
        return worker;
      }
    }
    // There is a worker for each of the loader's threads, so only the caller's own ever waits.
    std::this_thread::sleep_for(std::chrono::microseconds(100));
  }
}

Sample StepWorkers::call(std::size_t segment, const Sample& sample, std::int64_t index,
                         std::uint64_t seed) {
  const auto release = [](Worker* worker) { worker->is_busy = false; };
  const std::unique_ptr<Worker, decltype(release)> worker(&take_worker());

  Json arrays = Json::array();
  std::size_t end = 0;
  for (const auto& [name, array] : sample) {
    const std::size_t bytes = byte_size(array.dtype, array.shape);
    worker->reserve(end + bytes);
    std::copy_n(array.data.get(), bytes, worker->memory.data() + end);
    arrays.push_back(Json::array({name, name_of(array.dtype), array.shape, end}));
    end += static_cast<std::size_t>(round_up(static_cast<std::int64_t>(bytes), 64));
  }
  const std::string request = dump_json(Json::array({segment, index, seed, arrays}));
  worker->reserve(end + request.size());
  std::ranges::copy(std::as_bytes(std::span(request)), worker->memory.data() + end);

  std::array<std::uint64_t, 2> place = {end, request.size()};
  if (!worker->exchange(place)) {
    report_death(*worker, index);
  }
  worker->reserve(place[0] + place[1]);
  Json reply = parse_json({reinterpret_cast<const char*>(&worker->memory[place[0]]), place[1]},
                          "a worker's reply");
  if (reply.contains("raised")) {
    reply["index"] = index;
    throw StepFailure(dump_json(reply));
  }
  for (const Json& time : reply["times"]) {
    count_delegated(lasting_name(time[0].get<std::string>()), time[1]);
  }
  return read_arrays(*worker, reply["arrays"]);
}

Sample StepWorkers::read_arrays(const Worker& worker, const Json& arrays) const {
  Sample sample;
  for (const Json& described : arrays) {
    const auto dtype = parse_name<DType>(described[1].get<std::string>(), "dtype");
    const auto shape = described[2].get<Shape>();
    const std::size_t bytes = byte_size(dtype, shape);
    const Array& array = sample[described[0].get<std::string>()] =
        make_array(dtype, shape, buffers_->take(bytes));
    std::copy_n(worker.memory.data() + described[3].get<std::size_t>(), bytes, array.data.get());
  }
  return sample;
}

void StepWorkers::report_death(const Worker& worker, std::int64_t index) {
  // The socket closes a moment before the process has a status.
  std::optional<std::string> how;
  for (int tries = 0; tries < 1000 && !(how = worker.ending()); ++tries) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  const std::string death =
      dump_json({{"index", index}, {"died", how.value_or("closed its connection")}});
  const std::scoped_lock lock(fork_safe_mutex());
  death_ = death_.empty() ? death : death_;
  throw StepFailure(death_);
}

std::vector<Transform> read_transforms(std::string_view json) {
  std::vector<Json> list;
  read_json(parse_json(json, "transforms"), "transforms", list);
  std::vector<Transform> transforms(list.size());
  std::ranges::transform(list, transforms.begin(), transform_from_json);
  return transforms;
}

void bind_step_workers(nb::module_& module) {
  const nb::exception<StepFailure> failure(module, "StepFailure");
  module.def("image_formats", image_formats);
  module.def("exit_with_parent", exit_with_parent);
  nb::class_<StepWorkersHandle>(module, "StepWorkers")
      .def("__init__",
           [](StepWorkersHandle* self, const std::vector<StepWorkers::Handles>& workers,
              std::size_t results) {
             new (self) StepWorkersHandle{std::make_shared<StepWorkers>(workers, results)};
           })
      .def("close",
           [](const StepWorkersHandle& self) { without_gil([&] { self.workers->close(); }); });
}

}  // namespace dlcache::python
