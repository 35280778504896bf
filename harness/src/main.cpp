// Runs each case on the command line, and prints the lines that docs/extending.md describes.
#include <CLI/CLI.hpp>
#include <cstdio>
#include <nlohmann/json.hpp>

#include "device.hpp"
#include "placement.hpp"
#include "shakedown/case.hpp"
#include "shakedown/team.hpp"

namespace shakedown {
namespace {

using nlohmann::json;

void print_line(const char* kind, const json& content) {
    if (team::rank() != 0) return;
    const std::string text = content.dump(-1, ' ', false, json::error_handler_t::replace);
    std::printf("SHAKEDOWN %s %s\n", kind, text.c_str());
    std::fflush(stdout);
}

std::map<std::string, Value> parse_params(const json& object) {
    std::map<std::string, Value> params;
    for (const auto& [name, value] : object.items()) {
        if (value.is_number_integer()) {
            params[name] = value.get<std::int64_t>();
        } else if (value.is_number()) {
            params[name] = value.get<double>();
        } else {
            params[name] = value.is_string() ? value.get<std::string>() : value.dump();
        }
    }
    return params;
}

json to_json(const Outcome& outcome) {
    json line = {{"metrics", json::object()}, {"checks", json::array()}, {"notes", json::object()}};
    for (const auto& [metric, series] : outcome.metrics) {
        line["metrics"][metric] = {{"samples", series.samples},
                                   {"begin", series.region.begin},
                                   {"end", series.region.end},
                                   {"core_wait", series.region.core_wait}};
    }
    for (const Check& check : outcome.checks) {
        line["checks"].push_back(
            {{"what", check.what}, {"error", check.error}, {"tolerance", check.tolerance}});
    }
    for (const auto& [name, value] : outcome.notes) {
        std::visit([&line, &name](const auto& held) { line["notes"][name] = held; }, value);
    }
    return line;
}

json run_case(const json& params, std::uint64_t seed, const TimingRules& rules) {
    Case run(parse_params(params), seed, rules);
    json line;
    try {
        device::select();
        benchmark(run);
        line = to_json(run.outcome());
        if (!std::ranges::all_of(run.outcome().checks, &Check::passed)) line.erase("metrics");
    } catch (const Unsupported& why) {
        line["unsupported"] = why.what();
    } catch (const std::exception& error) {
        if (team::size() > 1) throw;
        line["error"] = error.what();
    }
    line["params"] = params;
    return line;
}

void print_placements() {
    json previous_libraries;
    for (const std::string& text : team::gather(observed_placement().dump())) {
        json rank = json::parse(text);
        // Thousands of ranks load the same libraries, so only a list that differs is printed.
        if (rank["libraries"] == previous_libraries) {
            rank.erase("libraries");
        } else {
            previous_libraries = rank["libraries"];
        }
        print_line("rank", rank);
    }
}

int run_launch(int argc, char** argv) {
    std::vector<std::string> cases;
    std::uint64_t seed = 1;
    TimingRules rules;
    CLI::App options("A Shakedown benchmark");
    options.add_option("case", cases, "Each case's parameters, as a JSON object")->required();
    options.add_option("--seed", seed, "Seed of the random inputs");
    options.add_option("--seconds", rules.seconds, "Time to sample each metric for");
    options.add_option("--min-samples", rules.min_samples, "Fewest samples of each metric");
    CLI11_PARSE(options, argc, argv);

    team::start(argc, argv);
    pin_threads();
    for (const std::string& params : cases) {
        print_line("case", run_case(json::parse(params), seed, rules));
    }
    print_placements();
    team::finish();
    return EXIT_SUCCESS;
}

}  // namespace
}  // namespace shakedown

int main(int argc, char** argv) {
    try {
        return shakedown::run_launch(argc, argv);
    } catch (const std::exception& error) {
        std::fprintf(stderr, "error: %s\n", error.what());
        shakedown::team::abort();
    }
}
