/*
 * comparison.c
 *		The statistics behind buffers.gains: figures, verdict and sampling rate.
 *
 * The speedup is a ratio of mean times, since means are what add up to time saved.  Its
 * interval is Fieller's, which excludes 1 just when Welch's t-test tells the means apart.
 * A coin sends each trial to one side or the other.  So whatever makes times differ, such
 * as skewed parameters, load or our own sampling rate, falls on both sides alike.
 *
 * Data and plans change, so only the samples of the current and the previous period are
 * used.  A period ends once it is precise.  A steady statement thus has a short
 * memory, and a noisy one a long memory.
 *
 * The first two periods are short, so that the first is soon forgotten.  Its samples are
 * taken at a far higher rate than later ones, and often while caches are still cold.
 * They would otherwise outweigh a great many ordinary executions.
 */
#include "postgres.h"

#include <math.h>

#include "gains/comparison.h"

/* Samples on each side: for an interval, to show figures, for a verdict, in a period. */
#define MIN_INTERVAL_SAMPLES 3
#define MIN_SAMPLES 10
#define MIN_VERDICT_SAMPLES 16
#define MIN_PERIOD_SAMPLES 256
#define MAX_PERIOD_SAMPLES 4096

/* So many periods end after MIN_SAMPLES, and then twice as many. */
#define SHORT_PERIODS 2

/* Past this many on each side, one more tells little, however wide the interval. */
#define AMPLE_SAMPLES 512

/* Half the width of an interval, as a share of the speedup. */
#define PRECISE 0.03 /* ends a period */
#define VAGUE 0.1    /* calls for the highest sampling rate */

/*
 * Quantiles of the normal distribution.  The verdict is considered after every sample,
 * so it needs far more than 95%: one look in 300,000 is off by this much.
 */
#define Z_INTERVAL 1.96
#define Z_VERDICT 4.5
#define Z_EARLY_VERDICT 5.5

/*
 * A statement is slower if its speedup is shown to be under the first.  A few samples say
 * little of how times are distributed, so they must show it to be under the second, and
 * by Z_EARLY_VERDICT.
 */
#define SLOWER 0.98
#define MUCH_SLOWER 0.8
#define FEW_SAMPLES 30

/* Among a statement's first samples, of both sides, any sign of loss is pursued. */
#define EARLY_SAMPLES 128

/* The chance that an execution starts a trial on a given side. */
#define FIRST_RATE (1.0 / 16) /* until there are figures */
#define LONG_RATE (1.0 / 128) /* the same, for a long one that has a first pair */
#define URGENT_RATE (1.0 / 2) /* while it seems much slower */
#define MAX_RATE (1.0 / 32)
#define MIN_RATE (1.0 / 512)

/* The share of a statement's time that its trials on the slower side may cost. */
#define BUDGET 0.01

/* What a trial costs beyond the difference of the means: cold caches, and the clock. */
#define TRIAL_MS 0.03

/* The most that a sample's waits make it count for, in means of the slower side. */
#define MAX_SAMPLE_MEANS 100

#define SHORT_MS 10.0
#define LONG_MS 1000.0

static Sums
add_sums(Sums a, Sums b)
{
	return (Sums){a.count + b.count, a.times + b.times, a.squares + b.squares};
}

void
period_add(Period *period, bool served, double ms)
{
	Sums *sums = served ? &period->served : &period->stock;

	*sums = add_sums(*sums, (Sums){1, ms, ms * ms});
}

/* The samples that count. */
static Period
recent_samples(const Comparison *comparison)
{
	return (Period){add_sums(comparison->previous.served, comparison->current.served),
					add_sums(comparison->previous.stock, comparison->current.stock)};
}

static double
samples_per_side(const Period *period)
{
	return Min(period->served.count, period->stock.count);
}

static double
mean(const Sums *sums)
{
	return sums->times / sums->count;
}

/* The square of the mean's standard error. */
static double
variance_of_mean(const Sums *sums)
{
	return Max(sums->squares - sums->times * mean(sums), 0) / (sums->count - 1) /
		   sums->count;
}

/* Student's quantile that matches the normal one, by its series in 1 / freedom. */
static double
student_quantile(double z, double freedom)
{
	double z2 = z * z;

	return z *
		   (1 + (z2 + 1) / (4 * freedom) +
			(5 * z2 * z2 + 16 * z2 + 3) / (96 * freedom * freedom) +
			(((3 * z2 + 19) * z2 + 17) * z2 - 15) / (384 * freedom * freedom * freedom));
}

/*
 * The interval's ends are the ratios r at which stock - r * served is t standard errors
 * from zero, which makes a quadratic equation.
 */
GainsFigures
period_figures(const Period *period)
{
	double served = mean(&period->served);
	double stock = mean(&period->stock);
	GainsFigures figures = {.served_ms = served,
							.stock_ms = stock,
							.speedup = stock / served,
							.speedup_high = INFINITY};

	if (samples_per_side(period) >= MIN_INTERVAL_SAMPLES)
	{
		double t = student_quantile(Z_INTERVAL, samples_per_side(period) - 1);
		double a = served * served - t * t * variance_of_mean(&period->served);
		double c = stock * stock - t * t * variance_of_mean(&period->stock);
		double b_plus_root =
			served * stock + sqrt(Max(served * served * stock * stock - a * c, 0));

		if (c > 0)
			figures.speedup_low = c / b_plus_root;
		if (a > 0)
			figures.speedup_high = b_plus_root / a;
	}
	return figures;
}

/*
 * Computes the figures, and returns whether the samples support them.  If a mean is very
 * uncertain, the interval reaches 0 or infinity.  Such an interval will do only if it
 * excludes 1.  That is how a large gain can look for long, since it is seldom sampled.
 */
static bool
estimate(const Period *period, GainsFigures *figures)
{
	if (samples_per_side(period) < MIN_SAMPLES)
		return false;
	*figures = period_figures(period);
	return (figures->speedup_low > 0 && isfinite(figures->speedup_high)) ||
		   figures->speedup_low > 1 || figures->speedup_high < 1;
}

static double
half_width(const GainsFigures *figures)
{
	return (figures->speedup_high - figures->speedup_low) / 2 / figures->speedup;
}

/*
 * The verdict takes strong evidence, and lasts only while the stock code has the lower
 * mean.  The gap between the two keeps a statement from changing sides with every sample.
 * It is Welch's test by itself, which needs no figures: a loss can be certain while its
 * size is not.
 */
static bool
is_slower(const Comparison *comparison)
{
	Period recent = recent_samples(comparison);
	bool is_early = samples_per_side(&recent) < FEW_SAMPLES;
	double limit = is_early ? MUCH_SLOWER : SLOWER;
	double error;

	if (comparison->slower)
		return mean(&recent.stock) < mean(&recent.served);
	if (samples_per_side(&recent) < MIN_VERDICT_SAMPLES)
		return false;
	error = sqrt(limit * limit * variance_of_mean(&recent.served) +
				 variance_of_mean(&recent.stock));
	return limit * mean(&recent.served) - mean(&recent.stock) >
		   student_quantile(is_early ? Z_EARLY_VERDICT : Z_VERDICT,
							samples_per_side(&recent) - 1) *
			   error;
}

static bool
is_precise(const Period *period)
{
	GainsFigures figures;

	return estimate(period, &figures) && half_width(&figures) <= PRECISE;
}

/*
 * A period can be precise merely because it has missed a statement's rare heavy
 * executions.  So it does not end early while the one before shows that there are some.
 */
static bool
period_is_complete(const Comparison *comparison)
{
	double samples = samples_per_side(&comparison->current);
	Period recent = recent_samples(comparison);

	if (comparison->periods < SHORT_PERIODS)
		return samples >= MIN_SAMPLES * (double) (comparison->periods + 1);
	return samples >= MAX_PERIOD_SAMPLES ||
		   (samples >= MIN_PERIOD_SAMPLES && is_precise(&comparison->current) &&
			is_precise(&recent));
}

/*
 * What the served executions have saved.  To agree with the figures beside it, this is 0
 * unless they show a difference, and leaves out the periods that showed the opposite.
 */
static double
saved_ms(const Comparison *comparison, const GainsFigures *figures, uint64 served_calls)
{
	double unsettled_ms = ((double) served_calls - (double) comparison->settled_calls) *
						  (figures->stock_ms - figures->served_ms);

	if (figures->speedup_low > 1)
		return comparison->gained_ms + unsettled_ms;
	if (figures->speedup_high < 1)
		return comparison->lost_ms + unsettled_ms;
	return 0;
}

static void
end_period(Comparison *comparison, uint64 served_calls)
{
	GainsRow row;

	comparison_report(comparison, served_calls, &row);
	if (row.saved_ms > 0)
		comparison->gained_ms = row.saved_ms;
	else if (row.saved_ms < 0)
		comparison->lost_ms = row.saved_ms;
	comparison->settled_calls = served_calls;
	comparison->previous = comparison->current;
	comparison->current = (Period){0};
	comparison->periods++;
}

/*
 * One execution that waits for a lock can outweigh all other samples.  It would hide the
 * figures, overturn the verdict, and make trials look so costly that hardly any followed.
 * So a sample is cut at a limit.  Both sides have the same, so that it favours neither.
 * The limit rises with the means, until it admits in full what happens in at least one
 * execution of MAX_SAMPLE_MEANS.  Time on the processor is never cut, since a rare heavy
 * execution can be where all the gain is.
 */
static double
longest_sample(const Comparison *comparison)
{
	Period recent = recent_samples(comparison);

	if (samples_per_side(&recent) == 0)
		return MAX_SAMPLE_MEANS * comparison->first_ms;
	return MAX_SAMPLE_MEANS * Max(mean(&recent.served), mean(&recent.stock));
}

void
comparison_add(Comparison *comparison, Sample sample, uint64 served_calls)
{
	double ms = sample.ms;

	if (comparison->first_ms == 0)
	{
		comparison->first_ms = ms;
		return;
	}
	ms = Min(ms, Max(longest_sample(comparison), sample.cpu_ms));
	period_add(&comparison->current, sample.served, ms);
	comparison->samples++;

	if (period_is_complete(comparison))
		end_period(comparison, served_calls);
	comparison->slower = is_slower(comparison);
}

/*
 * The rate for a statement that has its first samples.  It falls as the interval narrows
 * and as samples become ample, unless a verdict is near.  It keeps trials of "executions"
 * each within the budget.
 */
static double
later_rate(const Period *recent, bool slower, int executions)
{
	double speedup = mean(&recent->stock) / mean(&recent->served);
	double extra_time = Max((slower ? 1 / speedup : speedup) - 1, 0);
	double usual_ms = mean(slower ? &recent->stock : &recent->served);
	double rate = MAX_RATE;
	GainsFigures figures;

	if (estimate(recent, &figures) && (slower || figures.speedup_high >= SLOWER))
	{
		double vagueness = Min(half_width(&figures) / VAGUE, 1);
		double need =
			Min(vagueness * vagueness, AMPLE_SAMPLES / samples_per_side(recent));

		rate = Max(MAX_RATE * need, MIN_RATE);
	}
	return Min(rate, BUDGET / (executions * extra_time + TRIAL_MS / usual_ms));
}

/*
 * Should every execution be part of a trial, to get a verdict soon?  Trials of the stock
 * code then cost nothing, and if the sign was false their samples soon end it.
 */
static bool
seems_much_slower(const Comparison *comparison, const Period *recent)
{
	GainsFigures figures;

	if (comparison->slower || samples_per_side(recent) == 0)
		return false;
	figures = period_figures(recent);
	return figures.speedup < MUCH_SLOWER &&
		   (comparison->samples < EARLY_SAMPLES || figures.speedup_high < SLOWER);
}

static Policy
make_policy(double rate, Policy flags)
{
	return ((Policy) (2 * rate * PG_UINT32_MAX) & ~POLICY_FLAGS) | flags;
}

/* No execution is sent to the stock code before we know how long one takes. */
Policy
comparison_policy(const Comparison *comparison)
{
	Period recent = recent_samples(comparison);
	double ms = recent.served.count > 0 ? mean(&recent.served) : comparison->first_ms;
	Policy flags =
		(comparison->slower ? POLICY_STOCK : 0) | (ms < SHORT_MS ? POLICY_WARM_UP : 0);
	int executions = ms < SHORT_MS ? WARM_UP_EXECUTIONS + 1 : 1;

	if (comparison->first_ms == 0)
		return make_policy(FIRST_RATE, POLICY_FIRST);
	if (seems_much_slower(comparison, &recent))
		return make_policy(URGENT_RATE, flags);
	if (samples_per_side(&recent) < MIN_SAMPLES)
		return make_policy(ms < LONG_MS || samples_per_side(&recent) == 0 ? FIRST_RATE
																		  : LONG_RATE,
						   flags);
	return make_policy(later_rate(&recent, comparison->slower, executions), flags);
}

void
comparison_report(const Comparison *comparison, uint64 served_calls, GainsRow *row)
{
	Period recent = recent_samples(comparison);

	row->samples = comparison->samples;
	row->slower = comparison->slower;
	row->has_figures = estimate(&recent, &row->figures);
	row->saved_ms =
		row->has_figures ? saved_ms(comparison, &row->figures, served_calls) : 0;
}
