# Medians with their quartiles, a line for each curve.  draw_plot in results.sh sets the variables.
set terminal svg size 760,480 font 'sans,13' background 'white' noenhanced
set datafile separator ','
set title title
set xlabel x_label
set ylabel y_label
set logscale x 2
set logscale y
set grid
set key below
set offsets graph 0.03, graph 0.03, 0, 0
plot for [curve in curves] sprintf("< grep '^%s,' '%s'", curve, data) \
	using 2:(y($3)):(y($4)):(y($5)):xticlabels(2) with yerrorlines linewidth 2 title curve
