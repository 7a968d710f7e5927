// spillway._core: the public header for Python. The package beside this file gives it names, types and documentation.
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>
#include <spillway/spillway.h>

#include <atomic>
#include <chrono>
#include <future>
#include <mutex>
#include <variant>

namespace py = pybind11;

namespace spillway {
namespace {

constexpr std::chrono::milliseconds kSignalInterval{50};

/// Names and paths may be in any encoding.
py::object decoded(const std::string& text) { return py::bytes{text}.attr("decode")("utf-8", "replace"); }

py::list all_decoded(const std::vector<std::string>& texts) {
  py::list list;
  for (const std::string& text : texts) list.append(decoded(text));
  return list;
}

/// What a call shares with the thread that works on it.
struct Call {
  std::atomic<bool> cancelled = false;
  std::mutex mutex;
  std::string status;  ///< the latest, until it is passed on

  std::string swap_status(std::string_view next) {
    const std::lock_guard lock{mutex};
    return std::exchange(status, next);
  }
};

/// Runs `work(arguments..., options)` on another thread, on copies of them all. This thread waits without the GIL, and
/// wakes to run signal handlers and `progress`. When either raises, the work is cancelled and left to end by itself, as
/// its next checkpoint may be seconds away.
template <typename CallOptions, typename Work, typename... Arguments>
auto interruptible(const py::object& progress, CallOptions options, Work work, const Arguments&... arguments) {
  const auto call = std::make_shared<Call>();
  options.monitor = {[call](std::string_view status) { call->swap_status(status); },
                     [call] { return call->cancelled.load(); }};
  auto answer = std::async(std::launch::async, work, arguments..., std::move(options));
  const auto finished = [&] {
    const py::gil_scoped_release release;
    return answer.wait_for(kSignalInterval) == std::future_status::ready;
  };
  try {
    for (bool done = false; !done;) {
      done = finished();
      if (PyErr_CheckSignals() != 0) throw py::error_already_set{};
      if (const std::string status = call->swap_status(""); !status.empty() && !progress.is_none())
        progress(decoded(status));
    }
  } catch (const py::error_already_set&) {
    call->cancelled = true;
    static std::vector<decltype(answer)> abandoned;  // guarded by the GIL; the process waits for them as it exits
    abandoned.push_back(std::move(answer));
    throw;
  }
  return answer.get();
}

using Paths = std::vector<std::string>;
using Subject = std::variant<Paths, Job>;

struct Reply : Answer {
  std::string file;  ///< a plan's policy, or the calendar of `capacity`
};

Reply ask(const Subject& subject, const std::string& command, const Options& options) {
  if (const Job* job = std::get_if<Job>(&subject)) {
    if (command == "run") return {job->run(options)};
    if (command == "compare") return {job->compare(options)};
    if (command == "recommend") return {job->recommend(options)};
    return command == "headroom" ? Reply{job->headroom(options)} : Reply{job->diagnose(options)};
  }
  const auto& inputs = std::get<Paths>(subject);
  const auto with_file = [](const auto& answer, auto file) { return Reply{answer, answer.*file}; };
  if (command == "plan") return with_file(plan(inputs, options), &Plan::policy);
  if (command == "capacity") return with_file(capacity(inputs, options), &Capacity::calendar);
  return command == "headroom" ? Reply{headroom(inputs, options)} : Reply{verify(inputs, options)};
}

std::string render(const Reply& reply, const std::string& form) {
  const py::gil_scoped_release release;
  if (form == "text") return reply.report.text();
  return form == "json" ? reply.report.json() : form == "csv" ? reply.report.csv() : reply.report.html();
}

// NOLINTNEXTLINE(performance-unnecessary-value-param): the signature is pybind11's
void translate_error(std::exception_ptr thrown) {
  try {
    if (thrown) std::rethrow_exception(thrown);
  } catch (const Error& error) {
    const py::object type = py::module_::import("spillway").attr("Error");
    PyErr_SetObject(type.ptr(), type(decoded(error.what()), decoded(error.fix())).ptr());
  }
}

void define_module(py::module_& core) {
  py::register_local_exception_translator(translate_error);
  core.attr("version") = std::string{version()};
  py::class_<Reply>{core, "Answer"}
      .def_readonly("file", &Reply::file)
      .def("render", render)
      .def("warnings", [](const Reply& reply) { return all_decoded(reply.warnings); });
  py::class_<Job>{core, "Job"}
      .def("name", [](const Job& job) { return decoded(job.name()); })
      .def("warnings", [](const Job& job) { return all_decoded(job.warnings()); });

  core.def("load", [](const Paths& sources, const Flags& flags, const py::object& progress) {
    return interruptible(progress, LoadOptions{.flags = flags}, &Job::load, sources);
  });
  core.def("parse", [](const std::string& scenario, const Flags& flags) {
    return interruptible(py::none{}, LoadOptions{.flags = flags}, &Job::parse, scenario);
  });
  core.def("ask", [](const Subject& subject, const std::string& command, const Flags& flags, bool timeline,
                     const py::object& progress) {
    return interruptible(progress, Options{.flags = flags, .timeline = timeline}, ask, subject, command);
  });
}

}  // namespace
}  // namespace spillway

PYBIND11_MODULE(_core, core) { spillway::define_module(core); }
