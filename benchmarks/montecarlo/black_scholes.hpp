// The options, and what their prices must be.
#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "shakedown/case.hpp"
#include "shakedown/random.hpp"

constexpr double interest = 0.06, volatility = 0.10;

struct Option {
    double spot, strike, years;

    // The logarithm of the final price over the spot is normal, with this mean and deviation.
    double drift() const { return (interest - volatility * volatility / 2) * years; }
    double spread() const { return volatility * std::sqrt(years); }

    // The mean of (final price)^power over the paths that end above the strike.
    double moment(int power) const {
        const double reach = (std::log(spot / strike) + drift()) / spread() + power * spread();
        const double growth = std::exp(power * drift() + std::pow(power * spread(), 2) / 2);
        return std::pow(spot, power) * growth * std::erfc(-reach / std::sqrt(2.0)) / 2;
    }

    // Black-Scholes, before discounting.
    double mean_payoff() const { return moment(1) - strike * moment(0); }

    double payoff_variance() const {
        const double squares = moment(2) - 2 * strike * moment(1) + strike * strike * moment(0);
        return std::max(0.0, squares - std::pow(mean_payoff(), 2));
    }
};

inline Option random_option(std::uint64_t seed, std::size_t i) {
    const auto between = [&](int part, double low, double high) {
        return low + (high - low) * (shakedown::random_signed(seed, 3 * i + part) + 1) / 2;
    };
    return {between(0, 5, 50), between(1, 10, 25), between(2, 1, 5)};
}

// Over the paths of one option.
struct Estimate {
    double mean, mean_square;
};

inline void verify_prices(shakedown::Case& run, const std::vector<Option>& options,
                          const std::vector<Estimate>& estimates) {
    const double paths = run.number("paths");
    double worst = 0, worst_variance = 0, sum = 0, squares = 0, counted = 0;
    for (std::size_t i = 0; i < options.size(); ++i) {
        const Option& option = options[i];
        const double standard_error = std::sqrt(option.payoff_variance() / paths);
        const double error = estimates[i].mean - option.mean_payoff();
        // An option that is hardly ever exercised is far from normal: one path more or less shows.
        worst = std::max(worst,
                         shakedown::deviation(error / (standard_error + option.spot / paths), 0));
        if (option.moment(0) < 0.1) continue;
        sum += error / standard_error, squares += std::pow(error / standard_error, 2), ++counted;
        const double variance = estimates[i].mean_square - std::pow(estimates[i].mean, 2);
        worst_variance =
            std::max(worst_variance, shakedown::deviation(variance / option.payoff_variance(), 1));
    }
    run.verify("prices, in standard errors", worst, 7);
    run.verify("variances", worst_variance, 60 / std::sqrt(paths));
    if (counted < 100) return;
    // Paths that were left out, or used twice, would widen the spread or shift the errors together.
    run.verify("bias", std::abs(sum) / std::sqrt(counted), 7);
    run.verify("spread", std::abs(squares / counted - 1), 8 * std::sqrt(2 / counted));
}
