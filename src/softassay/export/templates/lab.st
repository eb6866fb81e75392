{% set head = block.estimator.learned.heads[-1] %}
{% set limits = block.target.bounds %}
{% set farthest = (3 * (lab.high - lab.low))|real %}
{% set slot = "(labHead + AWAITED - LIMIT(0, back, AWAITED)) MOD AWAITED" %}
{% macro find_row() %}
{% if even %}
    (* If that row is absent, an earlier one serves *)
    FOR k := 1 TO {{ tracker.timing.tolerance // timebase.step }} DO
        slot := {{ slot }};
        IF back < 0 OR rowKind[slot] = 0 THEN back := back + 1; END_IF;
    END_FOR;
{% endif %}
    slot := {{ slot }};
    usable := usable AND back >= 0 AND back < AWAITED AND rowKind[slot] >= 2;
{%- endmacro %}
(* ---- A lab result is set against the row of its sample ---- *)
IF LabNew THEN
    LabUsed := FALSE;
    usable := ABS(LabValue) < {{ cleaning.HUGE|real }} AND LabAge >= SEL(NewRow, 0, 1)
{{- " AND LabValue >= " ~ limits.low|real if limits.low > -1e300 }}
{{- " AND LabValue <= " ~ limits.high|real if limits.high < 1e300 }}
{{- " AND LabValue <> 0.0" if limits.no_zero }};
    IF LabValue < {{ limits.plain_low|real }} OR LabValue > {{ limits.plain_high|real }} THEN
        FOR k := 1 TO {{ cleaning.SENTINELS|length }} DO
            usable := usable AND ABS(LabValue) <> NO_VALUE[k];
        END_FOR;
    END_IF;
    (* A new row is not in the rings yet *)
    back := LIMIT(0, LabAge, 1000000) - SEL(NewRow, 0, ticks);
{{ find_row() }}
{% if block.horizon %}
    (* The estimate for it was made {{ block.horizon }} rows earlier *)
    usable := usable AND rowUnbroken[slot] >= {{ block.horizon }};
    back := back + {{ block.horizon }};
{{ find_row() }}
{% endif %}
    (* A repeated result, or one that a later sample has overtaken, is passed over *)
    IF usable AND back < latestAge THEN
        latestAge := back;
        (* A jump is believed only if the next result goes the same way *)
        x := SEL(results > 0, LIMIT({{ lab.low|real }}, LabValue, {{ lab.high|real }}), lastResult);
        beyond := ABS(LabValue - x);
        borneOut := LabHeld AND beyond <= {{ farthest }}
            AND ((heldResult > x AND LabValue > x) OR (heldResult < x AND LabValue < x));
        LabUsed := borneOut OR beyond <= MAX({{ lab.jump|real }}, 3.0 * recentMove);
        LabHeld := NOT LabUsed;
        borneOut := borneOut AND ABS(LabValue - heldResult) < beyond AND ABS(heldResult - x) <= {{ farthest }};
        IF LabHeld THEN
            heldResult := LabValue;
            rowKind[AWAITED] := rowKind[slot];
            rowModel[AWAITED] := rowModel[slot];
        ELSE
            recentMove := MAX(beyond, 0.9 * recentMove);
            lastResult := LabValue;
            resultAge := back;
{% if block.followed %}
            FOR i := 1 TO {{ block.followed|length }} DO
                atSample[i] := rowSignal[slot, i];
            END_FOR;
{% endif %}
        END_IF;
    END_IF;
END_IF;

(* ---- Bias update: first for a held result that is now borne out, then for the new one ---- *)
IF LabNew AND LabUsed THEN
    FOR turn := SEL(borneOut, 2, 1) TO 2 DO
        k := SEL(turn = 1, slot, AWAITED);
        x := (SEL(turn = 1, LabValue, heldResult) - TARGET_CENTRE) / TARGET_SPREAD;
        results := MIN(results + 1, {{ lab.depth }});
{% if block.bands|length %}
        FOR i := results TO 2 BY -1 DO
            pastResult[i] := pastResult[i - 1];
        END_FOR;
        pastResult[1] := x;
{% endif %}
        IF rowKind[k] = 3 THEN
            (* A Kalman filter, which moves the bias by {{ (100 * head.covariance[0, 0])|round|int }} % of each miss.
               A miss far larger than usual counts for less, unless it keeps coming *)
            miss := x - rowModel[k] - correction;
            correctionVariance := correctionVariance + {{ head.drift[0]|real }};
            total := 1.0 + correctionVariance;
            surprise := miss * miss / (total * labNoise);
            i := SEL(miss > 0.0, -1, 1);
            outliers := SEL(outliers * i > 0, i, LIMIT(-1000, outliers + i, 1000));
            IF surprise <= {{ kalman.OUTLYING|real }} THEN
                outliers := 0;
            ELSIF ABS(outliers) < {{ kalman.RUN_FOR_A_STEP }} THEN
                total := total * SQRT(surprise / {{ kalman.OUTLYING|real }});
            END_IF;
            labNoise := MAX(labNoise * (1.0 + {{ kalman.NOISE_RATE|real }} * (MIN(surprise, 16.0) - 1.0)), 1.0E-12);
            correction := correction + correctionVariance / total * miss;
            correctionVariance := correctionVariance * (1.0 - correctionVariance / total);
        END_IF;
    END_FOR;
    Bias := TARGET_SPREAD * correction;
{% if block.bands|length %}
    FOR k := 1 TO {{ block.bands|length }} DO
        total := 0.0; x := 0.0;
        FOR i := MIN(NEWEST_RESULT[k], results) TO MIN(OLDEST_RESULT[k], results) DO
            total := total + pastResult[i];
            x := x + 1.0;
        END_FOR;
        labMean[k] := total / x;
    END_FOR;
{% endif %}
END_IF;

